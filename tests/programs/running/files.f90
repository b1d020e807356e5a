! Fortran opens every file for reading and writing. Only the checkpoint and the log are at risk in a second run.
program files
  implicit none
  integer :: step, trip, status
  real(8) :: x = 0.3d0
  open (10, file='input.txt')
  read (10, *) step
  open (11, file='checkpoint.txt')
  read (11, *, iostat=status) x
  do trip = 1, 30000000
    x = 3.7d0 * x * (1 - x)
  end do
  rewind (11)
  write (11, *) x
  open (12, file='output.txt')
  write (12, *) x
  do step = 1, 2
    open (13, file='log.txt', position='append')
    write (13, *) step
    close (13)
  end do
end program
