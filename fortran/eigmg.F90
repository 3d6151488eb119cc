! libeigmg for Fortran 2018. Indices start at 1, and index ranges include their end.
!
!   call eigmg_eigh(a, w [, b, form, u, uplo, m, solver, stat, errmsg])     eigenvalues and eigenvectors
!   call eigmg_eigvalsh(a, w [, b, form, uplo, m, solver, stat, errmsg])    eigenvalues alone
!
!   a       is square, and real or complex in single or double precision. Eigenvectors replace it, unless u is given.
!   w       gets the selected eigenvalues, ascending, and m their number.
!   b       is positive definite, and is left as it was. form is 1 (the default) for A u = w B u, 2 for
!           A B u = w u, and 3 for B A u = w u.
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
  public :: eigmg_solver, eigmg_eigh, eigmg_eigvalsh, eigmg_mpi_start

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
    procedure :: set, read_environment, select_indices, select_values, select_all, use_block_cyclic, figure, destroy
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
#define C_ROUTINES c_ssyev, c_ssygv
#include "typed.inc"

#define ENTRY real(c_double)
#define VALUE real(c_double)
#define MATRIX_OF matrix_d
#define EIGH eigh_d
#define EIGVALSH eigvalsh_d
#define C_ROUTINES c_dsyev, c_dsygv
#include "typed.inc"

#define ENTRY complex(c_float_complex)
#define VALUE real(c_float)
#define MATRIX_OF matrix_c
#define EIGH eigh_c
#define EIGVALSH eigvalsh_c
#define C_ROUTINES c_cheev, c_chegv
#include "typed.inc"

#define ENTRY complex(c_double_complex)
#define VALUE real(c_double)
#define MATRIX_OF matrix_z
#define EIGH eigh_z
#define EIGVALSH eigvalsh_z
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
    character(48) :: text
    write (text, '(i0, ",", i0)') first, last
    call self%set('irange', text, stat, errmsg)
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

  subroutine start(self)
    class(eigmg_solver), intent(inout) :: self
    if (.not. c_associated(self%handle)) self%handle = c_create()
  end subroutine

  ! From the addresses of entries (1, 1), (2, 1) and (1, 2), or of the nearest that exist.
  type(matrix) function located(extents, entry_bytes, first, below, beside) result(found)
    integer(c_int64_t), intent(in) :: extents(2)
    integer, intent(in) :: entry_bytes
    type(c_ptr), intent(in) :: first, below, beside
    integer(c_intptr_t) :: down, across
    down = transfer(below, down) - transfer(first, down)
    across = transfer(beside, across) - transfer(first, across)
    found = matrix(first, extents(1), extents(2), max(extents(1), 1_c_int64_t), given=.true.)
    if (any(extents == 0)) return
    if (extents(2) > 1) found%ld = across/entry_bytes
    found%usable = (extents(1) == 1 .or. down == entry_bytes) .and. found%ld >= extents(1) .and. &
                   mod(across, int(entry_bytes, c_intptr_t)) == 0
  end function

  ! What is wrong with the arrays; empty if nothing is.
  function fault_in(solver, a, b, u, capacity) result(fault)
    type(eigmg_solver), intent(in) :: solver
    integer(c_int64_t), intent(in) :: capacity
    type(matrix), intent(in) :: a, b, u
    character(80) :: fault
    fault = ''
    if (.not. (a%usable .and. b%usable .and. u%usable)) &
      fault = 'the columns of a matrix must be contiguous, and in ascending order'
    if (allocated(solver%order)) then
      if (too_small(solver, u, capacity)) fault = 'u is too small for its part of size(w) eigenvectors'
      if (too_small(solver, b, solver%order)) fault = 'b is too small for its part of the matrix'
      if (too_small(solver, a, solver%order)) fault = 'a is too small for its part of the matrix'
      return
    end if
    if (u%given .and. u%rows /= a%rows) fault = 'u must have as many rows as a'
    if (b%given .and. (b%rows /= a%rows .or. b%columns /= a%rows)) fault = 'b must have the shape of a'
    if (a%rows /= a%columns) fault = 'a must be square'
  end function

  logical function too_small(solver, part, columns)
    type(eigmg_solver), intent(in) :: solver
    type(matrix), intent(in) :: part
    integer(c_int64_t), intent(in) :: columns
    too_small = part%given .and. (part%rows < held(solver%rows, solver%order) .or. &
                                  part%columns < held(solver%columns, columns))
  end function

  ! NUMROC; 0 for a layout that the solve will refuse.
  pure integer(c_int64_t) function held(dealt, count)
    type(cyclic), intent(in) :: dealt
    integer(c_int64_t), intent(in) :: count
    integer(c_int64_t) :: block, turn, round
    held = 0
    if (dealt%own < 0 .or. dealt%block < 1 .or. dealt%processes < 1) return
    block = dealt%block
    turn = modulo(dealt%own - dealt%first, dealt%processes)
    round = block*dealt%processes
    held = count/round*block + max(min(mod(count, round) - turn*block, block), 0_c_int64_t)
  end function

  subroutine solve(standard, generalized, a, b, u, w, room, form, uplo, m, solver, stat, errmsg)
    procedure(c_standard) :: standard
    procedure(c_generalized) :: generalized
    type(matrix), intent(in) :: a, b, u
    type(c_ptr), intent(in) :: w
    integer(c_int64_t), intent(in) :: room
    integer, intent(in), optional :: form
    character, intent(in), optional :: uplo
    integer, intent(out), optional :: m, stat
    type(eigmg_solver), intent(inout), optional :: solver
    character(*), intent(inout), optional :: errmsg
    type(eigmg_solver) :: used
    integer(c_int) :: status, chosen_form
    integer(c_int64_t) :: n, capacity, count
    character(kind=c_char) :: triangle
    character(80) :: fault

    chosen_form = 1
    if (present(form)) chosen_form = form
    triangle = 'L'
    if (present(uplo)) triangle = uplo

    status = eigmg_success
    if (present(solver)) then
      call start(solver)
      used = solver
    else
      call start(used)
      status = c_read_environment(used%handle)
      if (status == eigmg_success) status = c_select_all(used%handle)
    end if

    n = a%rows
    capacity = merge(min(room, u%columns), room, u%given)
    if (allocated(used%order)) then
      n = used%order
      capacity = min(room, max(n, 0_c_int64_t))
    end if
    fault = fault_in(used, a, b, u, capacity)
    if (fault /= '') status = c_refuse(used%handle, trim(fault)//c_null_char)

    count = 0
    if (status == eigmg_success .and. b%given) then
      status = generalized(used%handle, chosen_form, triangle, n, a%data, a%ld, b%data, b%ld, w, u%data, u%ld, &
                           capacity, count)
    else if (status == eigmg_success) then
      status = standard(used%handle, triangle, n, a%data, a%ld, w, u%data, u%ld, capacity, count)
    end if
    if (present(m)) m = int(count)
    call conclude(used, status, stat, errmsg)
    if (.not. present(solver)) call used%destroy()
  end subroutine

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
