! The functions of eigmg.h that the module calls.

  abstract interface
    integer(c_int) function c_standard(solver, uplo, n, a, lda, w, u, ldu, capacity, count) bind(c)
      import
      type(c_ptr), value :: solver, a, w, u
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, lda, ldu, capacity
      integer(c_int64_t), intent(out) :: count
    end function

    integer(c_int) function c_generalized(solver, form, uplo, n, a, lda, b, ldb, w, u, ldu, capacity, count) bind(c)
      import
      type(c_ptr), value :: solver, a, b, w, u
      integer(c_int), value :: form
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, lda, ldb, ldu, capacity
      integer(c_int64_t), intent(out) :: count
    end function

    integer(c_int) function c_factor(solver, uplo, n, b, ldb, metric) bind(c)
      import
      type(c_ptr), value :: solver, b
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, ldb
      type(c_ptr), intent(out) :: metric
    end function

    integer(c_int) function c_funm(solver, uplo, n, a, lda, b, ldb, f, context, p, ldp) bind(c)
      import
      type(c_ptr), value :: solver, a, b, context, p
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, lda, ldb, ldp
      type(c_funptr), value :: f
    end function
  end interface

  procedure(c_standard), bind(c, name='eigmg_ssyev') :: c_ssyev
  procedure(c_standard), bind(c, name='eigmg_dsyev') :: c_dsyev
  procedure(c_standard), bind(c, name='eigmg_cheev') :: c_cheev
  procedure(c_standard), bind(c, name='eigmg_zheev') :: c_zheev
  procedure(c_generalized), bind(c, name='eigmg_ssygv') :: c_ssygv
  procedure(c_generalized), bind(c, name='eigmg_dsygv') :: c_dsygv
  procedure(c_generalized), bind(c, name='eigmg_chegv') :: c_chegv
  procedure(c_generalized), bind(c, name='eigmg_zhegv') :: c_zhegv
  procedure(c_factor), bind(c, name='eigmg_sfactor') :: c_sfactor
  procedure(c_factor), bind(c, name='eigmg_dfactor') :: c_dfactor
  procedure(c_factor), bind(c, name='eigmg_cfactor') :: c_cfactor
  procedure(c_factor), bind(c, name='eigmg_zfactor') :: c_zfactor
  procedure(c_funm), bind(c, name='eigmg_sfunm') :: c_sfunm
  procedure(c_funm), bind(c, name='eigmg_dfunm') :: c_dfunm
  procedure(c_funm), bind(c, name='eigmg_cfunm') :: c_cfunm
  procedure(c_funm), bind(c, name='eigmg_zfunm') :: c_zfunm

  interface
    type(c_ptr) function c_create() bind(c, name='eigmg_create')
      import
    end function

    subroutine c_destroy(solver) bind(c, name='eigmg_destroy')
      import
      type(c_ptr), value :: solver
    end subroutine

    type(c_ptr) function c_message(solver) bind(c, name='eigmg_message')
      import
      type(c_ptr), value :: solver
    end function

    integer(c_int) function c_set(solver, name, text) bind(c, name='eigmg_set')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: name(*), text(*)
    end function

    integer(c_int) function c_read_environment(solver) bind(c, name='eigmg_read_environment')
      import
      type(c_ptr), value :: solver
    end function

    integer(c_int) function c_select_values(solver, low, high) bind(c, name='eigmg_select_values')
      import
      type(c_ptr), value :: solver
      real(c_double), value :: low, high
    end function

    integer(c_int) function c_select_all(solver) bind(c, name='eigmg_select_all')
      import
      type(c_ptr), value :: solver
    end function

    integer(c_int) function c_use_block_cyclic(solver, mb, nb, nprow, npcol, myrow, mycol, rsrc, csrc) &
      bind(c, name='eigmg_use_block_cyclic')
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: mb, nb
      integer(c_int), value :: nprow, npcol, myrow, mycol, rsrc, csrc
    end function

    subroutine c_destroy_metric(metric) bind(c, name='eigmg_destroy_metric')
      import
      type(c_ptr), value :: metric
    end subroutine

    integer(c_int) function c_use_metric(solver, metric) bind(c, name='eigmg_use_metric')
      import
      type(c_ptr), value :: solver, metric
    end function

    integer(c_int) function c_use_metric_factor(solver, on) bind(c, name='eigmg_use_metric_factor')
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: on
    end function

    integer(c_int) function c_refuse(solver, message) bind(c, name='eigmg_internal_refuse')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: message(*)
    end function

    real(c_double) function c_figure(solver, name) bind(c, name='eigmg_figure')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface
