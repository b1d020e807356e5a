program whole
  real(8), allocatable :: u(:,:), f(:,:)
  integer :: step, n
  n = 500 + command_argument_count()
  allocate(u(n,n), f(0:n,n))
  call random_number(f)
  u = 0
  do step = 1, 300
    u(:,:) = u(:,:) * 0.5d0 + f(1:n,:) / (1 + f(0:n-1,:))
    if (u(1,1) < 0) print *, step
  end do
  print *, u(3,3)
end
