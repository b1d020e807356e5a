! The Fortran annotations: a site with a race, and one whose updates are locked or excused.
program marked
  use advisor_annotate
  implicit none
  integer, volatile :: length = 200
  integer :: i, hits
  real(8) :: values(0:200), total

  values = 1
  call annotate_site_begin("racy")
  do i = 1, length
    call annotate_iteration_task("step")
    values(i) = values(i - 1) * 0.5d0 + work(i)
  end do
  call annotate_site_end()

  total = 0
  hits = 0
  call annotate_reduction_uses(total)
  call annotate_site_begin("safe")
  do i = 1, length
    call annotate_iteration_task("item")
    total = total + work(i)
    call annotate_lock_acquire(0)
    hits = mod(hits * 3, 1001) + 1
    call annotate_lock_release(0)
  end do
  call annotate_site_end()
  call annotate_clear_uses(total)
  print *, values(length), total, hits

contains

  real(8) function work(seed)
    integer, intent(in) :: seed
    integer :: step
    work = seed
    do step = 1, 100000
      work = work * 0.999d0 + 1
    end do
  end function
end program
