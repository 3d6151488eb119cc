! The calls that take matrices, for every type of entry.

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

  ! Gives the solver that a call uses, and the order and the triangle of its matrix.
  subroutine begin_call(a, uplo, solver, metric, used, n, triangle, status)
    type(matrix), intent(in) :: a
    character, intent(in), optional :: uplo
    type(eigmg_solver), intent(inout), optional :: solver
    type(eigmg_metric), intent(in), optional :: metric
    type(eigmg_solver), intent(out) :: used
    integer(c_int64_t), intent(out) :: n
    character(kind=c_char), intent(out) :: triangle
    integer(c_int), intent(out) :: status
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
    if (allocated(used%order)) n = used%order
    triangle = 'L'
    if (present(uplo)) triangle = uplo
    if (.not. present(metric) .or. status /= eigmg_success) return
    status = c_use_metric(used%handle, metric%handle)
    if (.not. c_associated(metric%handle)) call refuse(used, 'the metric has not been factored', status)
  end subroutine

  ! Fails the call on all ranks, unless the fault is empty or it has failed already.
  subroutine refuse(used, fault, status)
    type(eigmg_solver), intent(in) :: used
    character(*), intent(in) :: fault
    integer(c_int), intent(inout) :: status
    if (fault /= '' .and. status == eigmg_success) status = c_refuse(used%handle, trim(fault)//c_null_char)
  end subroutine

  subroutine end_call(used, is_callers, status, stat, errmsg)
    type(eigmg_solver), intent(inout) :: used
    logical, intent(in) :: is_callers
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(used, status, stat, errmsg)
    if (.not. is_callers) call used%destroy()
    if (c_associated(used%handle)) call conclude(used, c_use_metric(used%handle, c_null_ptr))
  end subroutine

  subroutine solve(standard, generalized, a, b, u, w, room, form, uplo, m, solver, stat, errmsg, metric)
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
    type(eigmg_metric), intent(in), optional :: metric
    type(eigmg_solver) :: used
    integer(c_int) :: status, chosen_form
    integer(c_int64_t) :: n, capacity, count
    character(kind=c_char) :: triangle

    chosen_form = 1
    if (present(form)) chosen_form = form
    call begin_call(a, uplo, solver, metric, used, n, triangle, status)
    capacity = merge(min(room, u%columns), room, u%given)
    if (allocated(used%order)) capacity = min(room, max(n, 0_c_int64_t))
    call refuse(used, fault_in(used, a, b, u, capacity), status)

    count = 0
    if (status == eigmg_success .and. (b%given .or. present(metric))) then
      status = generalized(used%handle, chosen_form, triangle, n, a%data, a%ld, b%data, b%ld, w, u%data, u%ld, &
                           capacity, count)
    else if (status == eigmg_success) then
      status = standard(used%handle, triangle, n, a%data, a%ld, w, u%data, u%ld, capacity, count)
    end if
    if (present(m)) m = int(count)
    call end_call(used, present(solver), status, stat, errmsg)
  end subroutine

  subroutine factor_metric(routine, b, metric, uplo, solver, stat, errmsg)
    procedure(c_factor) :: routine
    type(matrix), intent(in) :: b
    type(eigmg_metric), intent(inout) :: metric
    character, intent(in), optional :: uplo
    type(eigmg_solver), intent(inout), optional :: solver
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(eigmg_solver) :: used
    integer(c_int) :: status
    integer(c_int64_t) :: n
    character(kind=c_char) :: triangle

    call metric%destroy()
    call begin_call(b, uplo, solver, used=used, n=n, triangle=triangle, status=status)
    if (fault_in(used, b, matrix(), matrix(), n) /= '') &
      call refuse(used, 'b must hold a square matrix, or its part of one, in contiguous columns', status)
    if (status == eigmg_success) status = routine(used%handle, triangle, n, b%data, b%ld, metric%handle)
    call end_call(used, present(solver), status, stat, errmsg)
  end subroutine

  subroutine sum_function(routine, a, f, p, b, uplo, solver, stat, errmsg, metric)
    procedure(c_funm) :: routine
    type(matrix), intent(in) :: a, p, b
    procedure(eigmg_function) :: f
    character, intent(in), optional :: uplo
    type(eigmg_solver), intent(inout), optional :: solver
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(eigmg_metric), intent(in), optional :: metric
    type(eigmg_solver) :: used
    type(held_function), target :: held
    integer(c_int) :: status
    integer(c_int64_t) :: n
    character(kind=c_char) :: triangle

    held%f => f
    call begin_call(a, uplo, solver, metric, used, n, triangle, status)
    call refuse(used, fault_in(used, a, b, matrix(), n), status)
    if (fault_in(used, a, p, matrix(), n) /= '') &
      call refuse(used, 'p must have the shape of a, and contiguous columns', status)
    if (status == eigmg_success) &
      status = routine(used%handle, triangle, n, a%data, a%ld, b%data, b%ld, c_funloc(weigh), c_loc(held), p%data, p%ld)
    call end_call(used, present(solver), status, stat, errmsg)
  end subroutine

  integer(c_int) function weigh(context, count, values, weights) bind(c, name='')
    type(c_ptr), value :: context
    integer(c_int64_t), value :: count
    real(c_double), intent(in) :: values(count)
    real(c_double), intent(out) :: weights(count)
    type(held_function), pointer :: held
    call c_f_pointer(context, held)
    call held%f(values, weights)
    weigh = 1
  end function
