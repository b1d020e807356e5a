! A time loop around a nest with a private scalar and a reduction.
program columns
  implicit none
  integer, parameter :: n = 500
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: mean, change
  integer :: i, j, step
  allocate(u(n, n), v(n, n))
  call random_seed(put=[(7, i = 1, 64)])
  call random_number(u)
  v = u
  do step = 1, 120 ! @steps
    change = 0
    do j = 2, n - 1 ! @smooth
      do i = 2, n - 1
        mean = 0.25d0 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
        v(i, j) = mean
        change = change + abs(mean - u(i, j))
      end do
    end do
    do j = 2, n - 1 ! @blend
      do i = 2, n - 1
        u(i, j) = 0.5d0 * (u(i, j) + v(i, j))
      end do
    end do
  end do
  print '(2es16.8)', change, u(n / 2, n / 3)
end program
