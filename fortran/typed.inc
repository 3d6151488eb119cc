! The procedures for one type of entry. eigmg.F90 defines the words in capitals.

  type(matrix) function MATRIX_OF(a) result(found)
    ENTRY, intent(in), optional, target :: a(:, :)
    found = matrix()
    if (.not. present(a)) return
    if (any(shape(a) == 0)) then
      found = located(shape(a, c_int64_t), storage_size(a)/8, c_null_ptr, c_null_ptr, c_null_ptr)
    else
      found = located(shape(a, c_int64_t), storage_size(a)/8, c_loc(a(1, 1)), c_loc(a(min(2, size(a, 1)), 1)), &
                      c_loc(a(1, min(2, size(a, 2)))))
    end if
  end function

  subroutine EIGH(a, w, b, form, u, uplo, m, solver, stat, errmsg, metric)
    ENTRY, intent(inout), target :: a(:, :)
    VALUE, intent(inout), contiguous, target :: w(:)
    ENTRY, intent(in), optional, target :: b(:, :)
    integer, intent(in), optional :: form
    ENTRY, intent(inout), optional, target :: u(:, :)
    character, intent(in), optional :: uplo
    integer, intent(out), optional :: m, stat
    type(eigmg_solver), intent(inout), optional :: solver
    character(*), intent(inout), optional :: errmsg
    type(eigmg_metric), intent(in), optional :: metric
    call solve(C_ROUTINES, MATRIX_OF(a), MATRIX_OF(b), merge(MATRIX_OF(u), MATRIX_OF(a), present(u)), c_loc(w), &
               size(w, kind=c_int64_t), form, uplo, m, solver, stat, errmsg, metric)
  end subroutine

  subroutine EIGVALSH(a, w, b, form, uplo, m, solver, stat, errmsg, metric)
    ENTRY, intent(in), target :: a(:, :)
    VALUE, intent(inout), contiguous, target :: w(:)
    ENTRY, intent(in), optional, target :: b(:, :)
    integer, intent(in), optional :: form
    character, intent(in), optional :: uplo
    integer, intent(out), optional :: m, stat
    type(eigmg_solver), intent(inout), optional :: solver
    character(*), intent(inout), optional :: errmsg
    type(eigmg_metric), intent(in), optional :: metric
    call solve(C_ROUTINES, MATRIX_OF(a), MATRIX_OF(b), matrix(), c_loc(w), size(w, kind=c_int64_t), form, uplo, m, &
               solver, stat, errmsg, metric)
  end subroutine

  subroutine FACTOR(b, metric, uplo, solver, stat, errmsg)
    ENTRY, intent(in), target :: b(:, :)
    type(eigmg_metric), intent(inout) :: metric
    character, intent(in), optional :: uplo
    type(eigmg_solver), intent(inout), optional :: solver
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call factor_metric(C_FACTOR, MATRIX_OF(b), metric, uplo, solver, stat, errmsg)
  end subroutine

  subroutine FUNM(a, f, p, b, uplo, solver, stat, errmsg, metric)
    ENTRY, intent(inout), target :: a(:, :)
    procedure(eigmg_function) :: f
    ENTRY, intent(inout), optional, target :: p(:, :)
    ENTRY, intent(in), optional, target :: b(:, :)
    character, intent(in), optional :: uplo
    type(eigmg_solver), intent(inout), optional :: solver
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(eigmg_metric), intent(in), optional :: metric
    call sum_function(C_FUNM, MATRIX_OF(a), f, merge(MATRIX_OF(p), MATRIX_OF(a), present(p)), MATRIX_OF(b), uplo, &
                      solver, stat, errmsg, metric)
  end subroutine

#undef ENTRY
#undef VALUE
#undef MATRIX_OF
#undef EIGH
#undef EIGVALSH
#undef FACTOR
#undef FUNM
#undef C_ROUTINES
#undef C_FACTOR
#undef C_FUNM
