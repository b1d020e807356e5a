! Each iteration sets one element of a work array, and reads them all.
program seeded
  implicit none
  integer, parameter :: n = 400000
  real(8) :: work(64), results(n)
  integer :: i, k, pass, first
  work = [(k, k = 1, 64)]
  first = 1 + command_argument_count()
  do pass = 1, 8
    do i = 1, n ! @points
      work(first) = i
      results(i) = 0
      do k = 1, 64
        results(i) = results(i) + sqrt(work(k) + pass)
      end do
    end do
  end do
  print '(es16.8)', sum(results)
end program
