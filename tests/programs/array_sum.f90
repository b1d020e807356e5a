! A reduction that is an array statement, on which no directive can stand.
program array_sum
  real :: values(4096), total
  integer :: repeat
  call random_number(values)
  total = 0
  do repeat = 1, 60000
    values(1 + mod(repeat, 4096)) = 1
    total = total + sum(values * values)
  end do
  print *, total > 0
end program
