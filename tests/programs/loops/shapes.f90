! Loops of many shapes, and array statements. A statement's comment gives its number of elements.
module shapes
  implicit none
  integer, parameter :: side = 40
  real(8) :: total = 0, plate(side, side) = 1, other(side, side) = 2
  type cell
    real(8), allocatable :: density(:, :), energy(:, :)
  end type
contains
  subroutine axpy(n, a, x, y)
    integer :: n, i
    real(8) :: a, x(n), y(n)
    do i = 1, n
      y(i) = y(i) + a * x(i)
    end do
  end subroutine

  subroutine assumed(x, y)
    real :: x(:), y(:)
    integer :: i
    do i = 1, size(x)
      y(i) = y(i) * 0.5 + x(i) * x(i)
    end do
  end subroutine

  subroutine two_products(n, x, y)
    integer :: n, i
    real(8) :: x(n), y(n)
    do i = 2, n
      total = total + x(i) * y(i) + x(i - 1) * y(i - 1)
    end do
  end subroutine

  subroutine stepping(n, x, y)
    integer :: n, i
    real(8) :: x(n), y(n)
    do i = n, 2, -2
      y(i) = x(i) - 0.5 * &
             x(i - 1)
    end do
  end subroutine

  subroutine statements(n, x, y)
    integer :: n, t
    real(8) :: x(n), y(n)
    do t = 1, mod(n, 4)
      y = y * 0.5 + x ! elements: n
      x(2:n) = y(2:n) - y(1:n - 1) ! elements: n - 1
      total = total + sum(x * y) ! elements: n
    end do
  end subroutine

  subroutine planes(a, b)
    real(8), contiguous :: a(:, :), b(:, :)
    a = 0.5 * (a + b) ! elements: size(a)
  end subroutine

  subroutine gas(c, nx, ny)
    type(cell) :: c
    integer :: nx, ny, j, k
    real(8) :: pressure
    !$omp parallel
    !$omp do private(j, pressure)
    do k = 1, ny
      do j = 1, nx
        pressure = 0.4d0 * c%density(j, k) * c%energy(j, k)
        c%energy(j, k) = max(pressure, 1d0) / c%density(j, k)
      end do
    end do
    !$omp end do
    !$omp end parallel
  end subroutine

  subroutine multiply(n, a, b, c)
    integer :: n, i, j, k
    real(8) :: a(n, n), b(n, n), c(n, n)
    do j = 1, n
      do k = 1, n
        do i = 1, n
          c(i, j) = c(i, j) + a(i, k) * b(k, j) * 1d-3
        end do
      end do
    end do
  end subroutine

  subroutine fixed()
    integer :: i, j
    do j = 2, side - 1
      do i = 2, side - 1
        plate(i, j) = 0.25 * (other(i - 1, j) + other(i + 1, j) + other(i, j - 1) + other(i, j + 1))
      end do
    end do
  end subroutine

  subroutine branches(n, x, y)
    integer :: n, i
    real(8) :: x(n), y(n)
    do i = 1, n
      if (x(i) > 3) then
        y(i) = x(i) * 2
      else
        y(i) = y(i) + 1
      end if
    end do
    scan: do i = 1, n
      if (x(i) > 9) exit scan
      if (x(i) < 2) cycle
      total = total + x(i)
    end do scan
  end subroutine

  subroutine newton(value)
    real(8) :: value, root
    root = value
    do while (abs(root * root - value) > 1d-6)
      root = (root + value / root) / 2
    end do
    total = total + root
  end subroutine

  subroutine short_inner(n, x, y)
    integer :: n, i, d
    real :: x(3, n), y(n)
    do i = 1, n
      do d = 1, 3
        y(i) = y(i) + x(d, i) * x(d, i)
      end do
    end do
  end subroutine

  subroutine scramble(n, state)
    integer :: n, state, i
    do i = 1, n
      state = ieor(state, ishft(state, 5)) / 3 + i
    end do
  end subroutine
end module

program main
  use shapes
  implicit none
  integer, volatile :: rounds = 150, patience = 15000000, i
  real(8) :: x(1000), y(1000), z(1000), u(20, 30), v(20, 30)
  real :: f(3000), g(3000)
  integer :: r, n, state
  type(cell) :: c
  allocate (c%density(50, 20), c%energy(50, 20), source=2d0)
  state = 1
  do r = 1, rounds
    i = 0
    do while (i < 1000)
      i = i + 1
      x(i) = mod(i * 3 + r, 11); y(i) = 1; z(i) = 0; f(3 * i - 2:3 * i) = 1; g(3 * i - 2:3 * i) = 1
    end do
    u = r; v = r
    n = merge(r * 4 + 1, mod(r, 41) + 1, mod(r, 5) == 0)
    call branches(n, x, y)
    call axpy(n, 0.5d0, x, y)
    call assumed(f(1:n), g(1:n))
    call assumed(f(1:2 * n:2), g(1:n))
    call two_products(n, x, y)
    call stepping(n, x, y)
    call statements(n, x, y)
    call planes(u(:, 1:mod(r, 30) + 1), v(:, 1:mod(r, 30) + 1))
    call gas(c, mod(r, 50) + 1, mod(r, 20) + 1)
    call multiply(mod(r, 23) + 1, x, y, z)
    call fixed()
    call newton(1d0 * r)
    call short_inner(n, f, g)
    call scramble(n, state)
  end do
  n = patience
  call scramble(n, state)
  print *, state == 0, total + z(1) + g(1) + u(1, 1) == -1
end program
