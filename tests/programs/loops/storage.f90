! Module, COMMON, allocatable and derived-type arrays. A comment with @ marks a line that the tests look for.
module mesh
  implicit none
  real(8) :: fixed(20000)
  real(8), allocatable :: grown(:)
  type chunk
    real(8), allocatable :: density(:)
  end type
contains
  subroutine advance(n, part)
    integer :: n, i
    type(chunk) :: part
    real(8) :: first(20000), second(20000)
    common /pool/ first, second
    do i = 1, n ! @loop
      second(i) = first(i) * 0.5 + 1 ! @common
      grown(i) = fixed(i) / 3 ! @module
      part%density(i) = part%density(i) * 0.5 + 2 ! @member
    end do
  end subroutine
end module

program storage
  use mesh
  implicit none
  integer, volatile :: n = 20000
  integer :: step
  type(chunk) :: part
  allocate (grown(n), part%density(n), source=1d0)
  do step = 1, 3000
    call advance(n + 0, part)
    grown = grown * 0.5 + part%density ! @statement
  end do
  print *, grown(7)
end program
