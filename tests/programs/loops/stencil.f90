subroutine diffuse(nx, ny, old, new)
  implicit none
  integer :: nx, ny, i, j
  real(8) :: old(0:nx + 1, 0:ny + 1), new(0:nx + 1, 0:ny + 1)
  !$omp parallel do private(i)
  do j = 1, ny ! loop
    do i = 1, nx ! loop
      new(i, j) = 0.6d0 * old(i, j) + 0.1d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
    end do
  end do
end subroutine

subroutine blend(n, a, b)
  implicit none
  integer :: n, i
  real(8) :: a(n), b(n)
  do i = 1, n ! loop
    a(i) = a(i) * 3 + b(i)
  end do
  b = b * 0.5d0 + a ! loop
end subroutine

end
