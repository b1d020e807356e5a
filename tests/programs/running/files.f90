! Fortran opens every file for reading and writing. Only the checkpoint and the logs are at risk in a second run.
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
  open (14, file='once.txt', form='formatted', blank='null', position='APPEND', action='write')
  write (14, *) x
  open (15, file='legacy.txt', status='unknown', access='append')
  write (15, *) x
  open (16, file='replaced.txt', status='replace', position='append')
  write (16, *) x
  open (17, file='rewound.txt', access='sequential', position='rewind')
  write (17, *) x
end program
