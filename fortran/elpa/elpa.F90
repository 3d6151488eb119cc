! ELPA's Fortran interface over its C interface, which libeigmg_elpa serves.
module eigmg_elpa
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: elpa_t, elpa_init, elpa_uninit, elpa_allocate, elpa_deallocate

  integer(c_int), parameter, public :: ELPA_OK = 0, ELPA_ERROR = -1, ELPA_ERROR_ENTRY_NOT_FOUND = -2, &
                                       ELPA_ERROR_ENTRY_INVALID_VALUE = -3, ELPA_ERROR_ENTRY_ALREADY_SET = -4, &
                                       ELPA_ERROR_SETUP = -6
  ! Programs set these. They matter only to a call that goes to ELPA itself.
  integer(c_int), parameter, public :: ELPA_SOLVER_1STAGE = 1, ELPA_SOLVER_2STAGE = 2, &
                                       ELPA_2STAGE_REAL_GENERIC = 1, ELPA_2STAGE_REAL_NVIDIA_GPU = 18, &
                                       ELPA_2STAGE_COMPLEX_GENERIC = 1, ELPA_2STAGE_COMPLEX_NVIDIA_GPU = 22

  type :: elpa_t
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: setup
    generic :: set => set_integer, set_float, set_double
    generic :: get => get_integer, get_float, get_double
    generic :: eigenvectors => vectors_f, vectors_d, vectors_fc, vectors_dc
    generic :: eigenvalues => values_f, values_d, values_fc, values_dc
    generic :: generalized_eigenvectors => b_vectors_f, b_vectors_d, b_vectors_fc, b_vectors_dc
    generic :: generalized_eigenvalues => b_values_f, b_values_d, b_values_fc, b_values_dc
    generic :: cholesky => cholesky_f, cholesky_d, cholesky_fc, cholesky_dc
    procedure, private :: set_integer, set_float, set_double, get_integer, get_float, get_double
    procedure, private :: vectors_f, vectors_d, vectors_fc, vectors_dc, values_f, values_d, values_fc, values_dc
    procedure, private :: b_vectors_f, b_vectors_d, b_vectors_fc, b_vectors_dc
    procedure, private :: b_values_f, b_values_d, b_values_fc, b_values_dc
    procedure, private :: cholesky_f, cholesky_d, cholesky_fc, cholesky_dc
  end type

  interface
    integer(c_int) function elpa_init(api_version) bind(c)
      import
      integer(c_int), value :: api_version
    end function
  end interface

  ! The C routines have one shape for all types.
  abstract interface
    subroutine of_one(handle, a, status) bind(c)
      import
      type(c_ptr), value :: handle
      type(*) :: a(*)
      integer(c_int) :: status
    end subroutine
    subroutine of_two(handle, a, w, status) bind(c)
      import
      type(c_ptr), value :: handle
      type(*) :: a(*), w(*)
      integer(c_int) :: status
    end subroutine
    subroutine of_three(handle, a, w, z, status) bind(c)
      import
      type(c_ptr), value :: handle
      type(*) :: a(*), w(*), z(*)
      integer(c_int) :: status
    end subroutine
    subroutine values_with_b(handle, a, b, w, decomposed, status) bind(c)
      import
      type(c_ptr), value :: handle
      type(*) :: a(*), b(*), w(*)
      integer(c_int), value :: decomposed
      integer(c_int) :: status
    end subroutine
    subroutine vectors_with_b(handle, a, b, w, z, decomposed, status) bind(c)
      import
      type(c_ptr), value :: handle
      type(*) :: a(*), b(*), w(*), z(*)
      integer(c_int), value :: decomposed
      integer(c_int) :: status
    end subroutine
  end interface

contains

  ! A failure that nobody asks about stops the program, which would otherwise go on with wrong numbers.
  subroutine report(status, error, routine)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: error
    character(*), intent(in) :: routine
    if (present(error)) then
      error = status
    else if (status /= ELPA_OK) then
      write (error_unit, '(3a, i0)') 'eigmg: ELPA''s ', routine, ' failed with status ', status
      error stop 1
    end if
  end subroutine

  subroutine elpa_uninit(error)
    integer, intent(out), optional :: error
    interface
      subroutine in_c(status) bind(c, name='elpa_uninit')
        import
        integer(c_int) :: status
      end subroutine
    end interface
    integer(c_int) :: status
    call in_c(status)
    call report(status, error, 'elpa_uninit')
  end subroutine

  function elpa_allocate(error) result(obj)
    integer, intent(out), optional :: error
    class(elpa_t), pointer :: obj
    interface
      type(c_ptr) function in_c(status) bind(c, name='elpa_allocate')
        import
        integer(c_int) :: status
      end function
    end interface
    integer(c_int) :: status
    allocate (obj)
    obj%handle = in_c(status)
    call report(status, error, 'elpa_allocate')
  end function

  subroutine elpa_deallocate(obj, error)
    class(elpa_t), pointer, intent(inout) :: obj
    integer, intent(out), optional :: error
    interface
      subroutine in_c(handle, status) bind(c, name='elpa_deallocate')
        import
        type(c_ptr), value :: handle
        integer(c_int) :: status
      end subroutine
    end interface
    integer(c_int) :: status
    call in_c(obj%handle, status)
    deallocate (obj)
    call report(status, error, 'elpa_deallocate')
  end subroutine

  integer function setup(self)
    class(elpa_t), intent(inout) :: self
    interface
      integer(c_int) function in_c(handle) bind(c, name='elpa_setup')
        import
        type(c_ptr), value :: handle
      end function
    end interface
    setup = in_c(self%handle)
  end function

#define SETTING integer(c_int)
#define SUFFIX 'integer'
#define SET set_integer
#define GET get_integer
#include "settings.inc"
#define SETTING real(c_float)
#define SUFFIX 'float'
#define SET set_float
#define GET get_float
#include "settings.inc"
#define SETTING real(c_double)
#define SUFFIX 'double'
#define SET set_double
#define GET get_double
#include "settings.inc"

#define ENTRY real(c_float)
#define VALUE real(c_float)
#define SUFFIX 'f'
#define VECTORS vectors_f
#define VALUES values_f
#define B_VECTORS b_vectors_f
#define B_VALUES b_values_f
#define CHOLESKY cholesky_f
#include "solvers.inc"
#define ENTRY real(c_double)
#define VALUE real(c_double)
#define SUFFIX 'd'
#define VECTORS vectors_d
#define VALUES values_d
#define B_VECTORS b_vectors_d
#define B_VALUES b_values_d
#define CHOLESKY cholesky_d
#include "solvers.inc"
#define ENTRY complex(c_float)
#define VALUE real(c_float)
#define SUFFIX 'fc'
#define VECTORS vectors_fc
#define VALUES values_fc
#define B_VECTORS b_vectors_fc
#define B_VALUES b_values_fc
#define CHOLESKY cholesky_fc
#include "solvers.inc"
#define ENTRY complex(c_double)
#define VALUE real(c_double)
#define SUFFIX 'dc'
#define VECTORS vectors_dc
#define VALUES values_dc
#define B_VECTORS b_vectors_dc
#define B_VALUES b_values_dc
#define CHOLESKY cholesky_dc
#include "solvers.inc"

end module

! This module has no symbols of its own, so none clashes with those of an ELPA that is linked too.
module elpa
  use eigmg_elpa
  implicit none
end module
