! The procedures for one type of entry. elpa.F90 defines the words in capitals. The handle, and not an array's
! declaration, gives its leading dimension.

  subroutine VECTORS(self, a, ev, q, error)
    class(elpa_t), intent(in) :: self
    ENTRY, intent(inout) :: a(1, *), q(1, *)
    VALUE, intent(inout) :: ev(*)
    integer, intent(out), optional :: error
    procedure(of_three), bind(c, name='elpa_eigenvectors_a_h_a_'//SUFFIX) :: in_c
    integer(c_int) :: status
    call in_c(self%handle, a, ev, q, status)
    call report(status, error, 'eigenvectors')
  end subroutine

  subroutine VALUES(self, a, ev, error)
    class(elpa_t), intent(in) :: self
    ENTRY, intent(inout) :: a(1, *)
    VALUE, intent(inout) :: ev(*)
    integer, intent(out), optional :: error
    procedure(of_two), bind(c, name='elpa_eigenvalues_a_h_a_'//SUFFIX) :: in_c
    integer(c_int) :: status
    call in_c(self%handle, a, ev, status)
    call report(status, error, 'eigenvalues')
  end subroutine

  subroutine B_VECTORS(self, a, b, ev, q, is_already_decomposed, error)
    class(elpa_t), intent(in) :: self
    ENTRY, intent(inout) :: a(1, *), b(1, *), q(1, *)
    VALUE, intent(inout) :: ev(*)
    logical, intent(in) :: is_already_decomposed
    integer, intent(out), optional :: error
    procedure(vectors_with_b), bind(c, name='elpa_generalized_eigenvectors_'//SUFFIX) :: in_c
    integer(c_int) :: status
    call in_c(self%handle, a, b, ev, q, merge(1_c_int, 0_c_int, is_already_decomposed), status)
    call report(status, error, 'generalized_eigenvectors')
  end subroutine

  subroutine B_VALUES(self, a, b, ev, is_already_decomposed, error)
    class(elpa_t), intent(in) :: self
    ENTRY, intent(inout) :: a(1, *), b(1, *)
    VALUE, intent(inout) :: ev(*)
    logical, intent(in) :: is_already_decomposed
    integer, intent(out), optional :: error
    procedure(values_with_b), bind(c, name='elpa_generalized_eigenvalues_'//SUFFIX) :: in_c
    integer(c_int) :: status
    call in_c(self%handle, a, b, ev, merge(1_c_int, 0_c_int, is_already_decomposed), status)
    call report(status, error, 'generalized_eigenvalues')
  end subroutine

  subroutine CHOLESKY(self, a, error)
    class(elpa_t), intent(in) :: self
    ENTRY, intent(inout) :: a(1, *)
    integer, intent(out), optional :: error
    procedure(of_one), bind(c, name='elpa_cholesky_a_h_a_'//SUFFIX) :: in_c
    integer(c_int) :: status
    call in_c(self%handle, a, status)
    call report(status, error, 'cholesky')
  end subroutine

#undef ENTRY
#undef VALUE
#undef SUFFIX
#undef VECTORS
#undef VALUES
#undef B_VECTORS
#undef B_VALUES
#undef CHOLESKY
