! libeigmg for Fortran 2018. Indices start at 1, and index ranges include their end.
!
!   call eigmg_eigh(a, w [, b, form, u, uplo, m, solver, stat, errmsg, metric])     eigenvalues and eigenvectors
!   call eigmg_eigvalsh(a, w [, b, form, uplo, m, solver, stat, errmsg, metric])    eigenvalues alone
!   call eigmg_funm(a, f [, p, b, uplo, solver, stat, errmsg, metric])              U diag(f(w)) U^H, in a or in p
!   call eigmg_factor(b, metric [, uplo, solver, stat, errmsg])                     B's factor, for many solves
!
!   a       is square, and real or complex in single or double precision. Eigenvectors replace it, unless u is given.
!   w       gets the selected eigenvalues, ascending, and m their number.
!   b       is positive definite, and is left as it was. form is 1 (the default) for A u = w B u, 2 for
!           A B u = w u, and 3 for B A u = w u.
!   metric  takes the place of b.
!   f       is a subroutine that is given all selected eigenvalues, and sets a weight for each.
!   uplo    is the triangle that is read: 'L' (the default) or 'U'.
!   solver  holds options, and keeps its devices between calls. Without it, the environment gives the options.
!
! A section such as a(1:n, 1:n) is used in place; its columns must be contiguous.
! As with allocate, a failure sets stat and errmsg, or stops the program if stat is absent.
!
! With libeigmg_mpi, eigmg_mpi_start gives a solver one rank in each process. After its use_block_cyclic, a, b and u
! are this process's parts of the matrices. See docs/guide/mpi.md.
module eigmg
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: eigmg_solver, eigmg_metric, eigmg_function
  public :: eigmg_eigh, eigmg_eigvalsh, eigmg_funm, eigmg_factor, eigmg_mpi_start

  ! The values of stat; eigmg.h describes them.
  integer, parameter, public :: eigmg_success = 0, eigmg_invalid_argument = 1, eigmg_not_finite = 2, &
    eigmg_overflow = 3, eigmg_no_device = 4, eigmg_device_memory = 5, eigmg_host_memory = 6, &
    eigmg_no_convergence = 7, eigmg_check_failed = 8, eigmg_device_fault = 9, eigmg_communication = 10, &
    eigmg_io = 11, eigmg_internal = 12, eigmg_cancelled = 13, eigmg_disk_space = 14, &
    eigmg_not_positive_definite = 15

  ! How rows or columns are dealt out to processes. As declared, this one has them all.
  type :: cyclic
    integer :: block = 1, processes = 1, own = 0, first = 0
  end type

  ! Ready for use as declared, with the default options. Copies share one solver: destroy only one of them.
  type :: eigmg_solver
    private
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t), allocatable :: order  ! Of block-cyclic matrices.
    type(cyclic) :: rows, columns
  contains
    procedure :: set, read_environment, select_indices, select_values, select_smallest, select_largest, select_all
    procedure :: use_block_cyclic, use_metric_factor, figure, destroy
  end type

  ! B, as eigmg_factor leaves it. Copies share one metric: destroy only one of them.
  type :: eigmg_metric
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: destroy => destroy_metric
  end type

  abstract interface
    subroutine eigmg_function(values, weights)
      import
      real(c_double), intent(in) :: values(:)
      real(c_double), intent(out) :: weights(:)
    end subroutine
  end interface

  ! The caller's function, as C passes it back.
  type :: held_function
    procedure(eigmg_function), pointer, nopass :: f
  end type

  ! In a file of its own, so that only its callers need libeigmg_mpi.
  interface
    ! Collective, like every solve and destroy after it. The solver starts anew, with the default options.
    ! With mpi_f08, give comm%mpi_val.
    module subroutine eigmg_mpi_start(solver, comm, stat, errmsg)
      type(eigmg_solver), intent(inout) :: solver
      integer, intent(in) :: comm
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
    end subroutine
  end interface

  interface eigmg_eigh
    module procedure eigh_s, eigh_d, eigh_c, eigh_z
  end interface

  interface eigmg_eigvalsh
    module procedure eigvalsh_s, eigvalsh_d, eigvalsh_c, eigvalsh_z
  end interface

  interface eigmg_funm
    module procedure funm_s, funm_d, funm_c, funm_z
  end interface

  interface eigmg_factor
    module procedure factor_s, factor_d, factor_c, factor_z
  end interface

  ! An array of any type, as C takes it.
  type :: matrix
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rows = 0, columns = 0, ld = 1
    logical :: given = .false., usable = .true.
  end type

#include "c_interface.inc"

contains

#define ENTRY real(c_float)
#define VALUE real(c_float)
#define MATRIX_OF matrix_s
#define EIGH eigh_s
#define EIGVALSH eigvalsh_s
#define FACTOR factor_s
#define FUNM funm_s
#define C_FACTOR c_sfactor
#define C_FUNM c_sfunm
#define C_ROUTINES c_ssyev, c_ssygv
#include "typed.inc"

#define ENTRY real(c_double)
#define VALUE real(c_double)
#define MATRIX_OF matrix_d
#define EIGH eigh_d
#define EIGVALSH eigvalsh_d
#define FACTOR factor_d
#define FUNM funm_d
#define C_FACTOR c_dfactor
#define C_FUNM c_dfunm
#define C_ROUTINES c_dsyev, c_dsygv
#include "typed.inc"

#define ENTRY complex(c_float_complex)
#define VALUE real(c_float)
#define MATRIX_OF matrix_c
#define EIGH eigh_c
#define EIGVALSH eigvalsh_c
#define FACTOR factor_c
#define FUNM funm_c
#define C_FACTOR c_cfactor
#define C_FUNM c_cfunm
#define C_ROUTINES c_cheev, c_chegv
#include "typed.inc"

#define ENTRY complex(c_double_complex)
#define VALUE real(c_double)
#define MATRIX_OF matrix_z
#define EIGH eigh_z
#define EIGVALSH eigvalsh_z
#define FACTOR factor_z
#define FUNM funm_z
#define C_FACTOR c_zfactor
#define C_FUNM c_zfunm
#define C_ROUTINES c_zheev, c_zhegv
#include "typed.inc"

  ! Sets an option under the name and in the form of its command-line flag: set('device-memory', '8GiB').
  subroutine set(self, name, value, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    character(*), intent(in) :: name, value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call start(self)
    call conclude(self, c_set(self%handle, trim(name)//c_null_char, trim(value)//c_null_char), stat, errmsg)
  end subroutine

  ! Replaces the options and the selection with the defaults, changed by EIGMG_DEVICE_MEMORY and the like.
  subroutine read_environment(self, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call start(self)
    call conclude(self, c_read_environment(self%handle), stat, errmsg)
  end subroutine

  ! Eigenpairs first to last of the ascending spectrum. Each select call replaces the one before.
  subroutine select_indices(self, first, last, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    integer, intent(in) :: first, last
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%set('irange', trim(text_of(first))//','//text_of(last), stat, errmsg)
  end subroutine

  ! Eigenpairs with low < value <= high.
  subroutine select_values(self, low, high, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    real(c_double), intent(in) :: low, high
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call start(self)
    call conclude(self, c_select_values(self%handle, low, high), stat, errmsg)
  end subroutine

  subroutine select_smallest(self, count, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%set('smallest', text_of(count), stat, errmsg)
  end subroutine

  subroutine select_largest(self, count, stat, errmsg)
    class(eigmg_solver), intent(inout) :: self
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%set('largest', text_of(count), stat, errmsg)
  end subroutine

  subroutine select_all(self)
    class(eigmg_solver), intent(inout) :: self
    call start(self)
    call conclude(self, c_select_all(self%handle))
  end subroutine

  ! Later solves take block-cyclic matrices of order n. The other arguments are ScaLAPACK's, and the solve checks them.
  subroutine use_block_cyclic(self, n, mb, nb, nprow, npcol, myrow, mycol, rsrc, csrc)
    class(eigmg_solver), intent(inout) :: self
    integer, intent(in) :: n, mb, nb, nprow, npcol, myrow, mycol
    integer, intent(in), optional :: rsrc, csrc
    self%order = n
    self%rows = cyclic(mb, nprow, myrow)
    self%columns = cyclic(nb, npcol, mycol)
    if (present(rsrc)) self%rows%first = rsrc
    if (present(csrc)) self%columns%first = csrc
    call start(self)
    call conclude(self, c_use_block_cyclic(self%handle, int(mb, c_int64_t), int(nb, c_int64_t), nprow, npcol, myrow, &
                                           mycol, self%rows%first, self%columns%first))
  end subroutine

  ! Says whether later calls find in b not B but its Cholesky factor, as LAPACK's potrf leaves it.
  subroutine use_metric_factor(self, on)
    class(eigmg_solver), intent(inout) :: self
    logical, intent(in) :: on
    call start(self)
    call conclude(self, c_use_metric_factor(self%handle, merge(1_c_int, 0_c_int, on)))
  end subroutine

  ! A figure of the last solve, such as 'seconds'; NaN if there is none. eigmg.h lists them.
  real(c_double) function figure(self, name)
    class(eigmg_solver), intent(in) :: self
    character(*), intent(in) :: name
    figure = c_figure(self%handle, trim(name)//c_null_char)
    if (name == 'first_index') figure = figure + 1
  end function

  ! Frees the devices. The solver is then as it was declared.
  subroutine destroy(self)
    class(eigmg_solver), intent(inout) :: self
    call c_destroy(self%handle)
    self%handle = c_null_ptr
    if (allocated(self%order)) deallocate (self%order)
  end subroutine

  subroutine destroy_metric(self)
    class(eigmg_metric), intent(inout) :: self
    call c_destroy_metric(self%handle)
    self%handle = c_null_ptr
  end subroutine

  character(24) function text_of(number)
    integer, intent(in) :: number
    write (text_of, '(i0)') number
  end function

  subroutine start(self)
    class(eigmg_solver), intent(inout) :: self
    if (.not. c_associated(self%handle)) self%handle = c_create()
  end subroutine

#include "calls.inc"

  ! Reports a C function's status, with the solver's message.
  subroutine conclude(self, status, stat, errmsg)
    class(eigmg_solver), intent(in) :: self
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    character(kind=c_char), pointer :: letters(:)
    address = c_message(self%handle)
    call c_f_pointer(address, letters, [c_strlen(address)])
    call report(status, transfer(letters, repeat(' ', size(letters))), stat, errmsg)
  end subroutine

  subroutine report(status, message, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = status
    if (status == eigmg_success) return
    if (present(errmsg)) errmsg = message
    if (.not. present(stat)) error stop 'eigmg: '//message
  end subroutine

end module
