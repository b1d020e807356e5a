! Marks that describe how a serial program could be threaded: advisor-annotate.h, for Fortran.
! Compile this file with the program. It needs no library. Part of tui-advisor; MIT licence.
module advisor_annotate
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: annotate_site_begin, annotate_task_begin, annotate_iteration_task
  public :: annotate_site_end, annotate_task_end
  public :: annotate_disable_collection_push, annotate_disable_collection_pop
  public :: annotate_disable_observation_push, annotate_disable_observation_pop
  public :: annotate_aggregate_task, annotate_lock_acquire, annotate_lock_release
  public :: annotate_induction_uses, annotate_reduction_uses, annotate_observe_uses, annotate_clear_uses

  type, bind(c) :: mark
    integer(c_int) :: kind, line, id, name_length
    type(c_ptr) :: name, file
  end type

  interface
    type(c_funptr) function getauxval(key) bind(c)
      import
      integer(c_long), value :: key
    end function
  end interface

  abstract interface
    subroutine recorder(here, address, bytes) bind(c)
      import
      type(mark) :: here
      integer(c_intptr_t), value :: address, bytes
    end subroutine
  end interface

  logical, save :: connected = .false.
  procedure(recorder), pointer, save :: record => null()

contains

  subroutine note(kind, name, address, bytes)
    integer, intent(in) :: kind
    character(*), intent(in), target :: name
    integer(c_intptr_t), intent(in) :: address
    integer, intent(in) :: bytes
    type(mark) :: here
    type(c_funptr) :: found
    if (.not. connected) then
      ! No kernel has this key, so libc answers 0. The tool's agent answers with its recorder.
      found = getauxval(int(z'74756961', c_long))
      if (c_associated(found)) call c_f_procpointer(found, record)
      connected = .true.
    end if
    if (.not. associated(record)) return
    here = mark(kind, 0, 0, len_trim(name), transfer(loc(name), c_null_ptr), c_null_ptr)
    call record(here, address, int(bytes, c_intptr_t))
  end subroutine

  subroutine annotate_site_begin(name)
    character(*), intent(in) :: name
    call note(0, name, 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_task_begin(name)
    character(*), intent(in) :: name
    call note(2, name, 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_iteration_task(name)
    character(*), intent(in) :: name
    call note(4, name, 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_site_end()
    call note(1, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_task_end()
    call note(3, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_disable_collection_push()
    call note(8, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_disable_collection_pop()
    call note(9, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_disable_observation_push()
    call note(10, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_disable_observation_pop()
    call note(11, '', 0_c_intptr_t, 0)
  end subroutine

  subroutine annotate_aggregate_task(count)
    integer, intent(in) :: count
    call note(5, '', 0_c_intptr_t, count)
  end subroutine

  subroutine annotate_lock_acquire(lock)
    integer, intent(in) :: lock
    call note(6, '', int(lock, c_intptr_t), 0)
  end subroutine

  subroutine annotate_lock_release(lock)
    integer, intent(in) :: lock
    call note(7, '', int(lock, c_intptr_t), 0)
  end subroutine

  subroutine annotate_induction_uses(variable)
    class(*), intent(in) :: variable
    call note(12, '', loc(variable), storage_size(variable) / 8)
  end subroutine

  subroutine annotate_reduction_uses(variable)
    class(*), intent(in) :: variable
    call note(13, '', loc(variable), storage_size(variable) / 8)
  end subroutine

  subroutine annotate_observe_uses(variable)
    class(*), intent(in) :: variable
    call note(14, '', loc(variable), storage_size(variable) / 8)
  end subroutine

  subroutine annotate_clear_uses(variable)
    class(*), intent(in) :: variable
    call note(15, '', loc(variable), storage_size(variable) / 8)
  end subroutine
end module
