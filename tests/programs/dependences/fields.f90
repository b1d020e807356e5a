! Fortran loops. A procedure's name begins with the verdict on its outermost loop.
module fields
  implicit none
  real(8) :: work(64), energy
contains
  subroutine square_into(i, a, b)
    integer, intent(in) :: i
    real(8), intent(in) :: a
    real(8), intent(out) :: b
    b = a * a + i
  end subroutine

  subroutine none_stencil(a, b)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :)
    integer :: i, j
    real(8) :: across
    do j = 2, size(a, 2) - 1
      do i = 2, size(a, 1) - 1
        across = a(i - 1, j) + a(i + 1, j)
        b(i, j) = 0.2d0 * (across + a(i, j - 1) + a(i, j + 1) + a(i, j))
      end do
    end do
  end subroutine

  subroutine none_index_by_reference(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    real(8), intent(out) :: b(n)
    integer :: i
    do i = 1, n
      call square_into(i, a(i), b(i))
    end do
  end subroutine

  subroutine none_work_array(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n)
    real(8), intent(out) :: b(n, n)
    integer :: i, j
    do j = n, 1, -1
      do i = 1, n
        work(i) = a(i, j) * 2
      end do
      do i = 1, n
        b(i, j) = work(i) - work(n + 1 - i)
      end do
    end do
  end subroutine

  subroutine none_column_norms(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n)
    real(8), intent(out) :: b(n)
    integer :: j
    do j = 1, n
      b(j) = sqrt(sum(a(:, j)**2)) + maxval(a(:, j))
    end do
  end subroutine

  subroutine reduction_residual(n, a, b, largest, step)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n), b(n, n)
    real(8), intent(out) :: largest, step
    integer :: i, j
    largest = 0
    step = 1d9
    do j = 1, n
      do i = 1, n
        largest = max(largest, abs(a(i, j) - b(i, j)))
        if (a(i, j) < step) step = a(i, j)
        energy = energy + a(i, j)
      end do
    end do
  end subroutine

  subroutine reduction_axpy_columns(n, a, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n), x(n)
    real(8), intent(inout) :: y(n)
    integer :: j
    do j = 1, n
      y = y + a(:, j) * x(j)
    end do
  end subroutine

  subroutine carried_sweep(n, a)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n, n)
    integer :: i, j
    do j = 2, n - 1
      do i = 2, n - 1
        a(i, j) = 0.25d0 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1))
      end do
    end do
  end subroutine

  subroutine carried_back_substitution(n, a, x)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    real(8), intent(inout) :: x(n)
    integer :: i
    do i = n - 1, 1, -1
      x(i) = a(i) - 0.5d0 * x(i + 1)
    end do
  end subroutine

  subroutine carried_pack(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    real(8), intent(inout) :: b(n)
    integer :: i, kept
    kept = 0
    do i = 1, n
      if (a(i) > 30) then
        kept = kept + 1
        call square_into(kept, a(i), b(kept))
      end if
    end do
  end subroutine

  subroutine carried_random(n, b)
    integer, intent(in) :: n
    real(8), intent(out) :: b(n)
    integer :: i
    do i = 1, n
      call random_number(b(i))
    end do
  end subroutine
end module

program main
  use fields
  implicit none
  integer, volatile :: side = 61
  integer :: n, r, i
  real(8), allocatable :: a(:, :), b(:, :), x(:)
  real(8) :: largest, step
  n = side
  a = reshape([(real(mod(i * 37, 101), 8), i=1, n * n)], [n, n])
  b = a
  x = a(:, 1)
  do r = 1, 1500
    call none_stencil(a, b)
    call none_index_by_reference(n * n, a, b)
    call none_work_array(n, a, b)
    call none_column_norms(n, b, x)
    call reduction_residual(n, a, b, largest, step)
    call reduction_axpy_columns(n, a, a(:, 2), x)
    call carried_sweep(n, b)
    call carried_back_substitution(n * n, a, b)
    call carried_pack(n * n, a, b)
    call carried_random(n, x)
  end do
  print *, largest + step + energy + x(3) + b(4, 4)
end program
