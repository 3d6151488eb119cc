! The Fortran module. With an argument, it makes a call that must stop the program.
module functions
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  subroutine itself(values, weights)
    real(real64), intent(in) :: values(:)
    real(real64), intent(out) :: weights(:)
    weights = values
  end subroutine
end module

program module_test
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use eigmg
  use functions
  implicit none
  integer, parameter :: n = 12
  complex(real64) :: a(n, n), b(n, n)
  integer :: i, j

  do j = 1, n
    do i = 1, n
      a(i, j) = cmplx(cos(real(i*j, real64)), sin(real(i*i - j*j, real64)), real64)
      b(i, j) = a(i, j)/(2*n) + merge(1, 0, i == j)
    end do
  end do
  if (command_argument_count() > 0) call fail_without_stat()
  call four_types()
  call sections()
  call subsets()
  call generalized()
  call metrics_and_functions()
  call errors()

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'failed: '//what
  end subroutine

  ! Whether left u = right u w, with u^H right u = I. Without `right`, it is the identity.
  logical function solves(left, w, u, limit, right)
    complex(real64), intent(in) :: left(:, :), u(:, :)
    real(real64), intent(in) :: w(:), limit
    complex(real64), intent(in), optional :: right(:, :)
    complex(real64) :: ru(n, size(w)), overlap(size(w), size(w))
    integer :: k
    ru = u
    if (present(right)) ru = matmul(right, u)
    overlap = matmul(conjg(transpose(u)), ru)
    do k = 1, size(w)
      overlap(k, k) = overlap(k, k) - 1
    end do
    solves = all(abs(matmul(left, u) - ru*spread(w, 1, n)) < limit) .and. all(abs(overlap) < limit)
  end function

  elemental complex(real64) function wide(x)
    real(real64), intent(in) :: x
    wide = cmplx(x, kind=real64)
  end function

  subroutine four_types()
    real(real32) :: s(n, n), w32(n), only32(n)
    real(real64) :: d(n, n), w(n), only(n)
    complex(real32) :: c(n, n)
    complex(real64) :: z(n, n)
    d = real(a)
    s = real(d, real32)
    z = a
    c = cmplx(z, kind=real32)

    call eigmg_eigvalsh(s, only32)
    call eigmg_eigh(s, w32)
    call check(solves(wide(real(a)), real(w32, real64), cmplx(s, kind=real64), 1d-4), 'real32')
    call check(all(abs(w32 - only32) < 1e-4), 'real32 values')
    call eigmg_eigvalsh(d, only)
    call eigmg_eigh(d, w)
    call check(solves(wide(real(a)), w, wide(d), 1d-13) .and. all(abs(w - only) < 1d-13), 'real64')
    call eigmg_eigvalsh(c, only32)
    call eigmg_eigh(c, w32)
    call check(solves(a, real(w32, real64), cmplx(c, kind=real64), 1d-4), 'complex32')
    call check(all(abs(w32 - only32) < 1e-4), 'complex32 values')
    call eigmg_eigvalsh(z, only)
    call eigmg_eigh(z, w)
    call check(solves(a, w, z, 1d-13) .and. all(abs(w - only) < 1d-13), 'complex64')
  end subroutine

  subroutine sections()
    complex(real64) :: frame(n + 5, n + 2)
    real(real64) :: w(2*n)
    integer :: k, m
    frame = 7
    do k = 1, n
      frame(3:k + 2, k + 1) = a(1:k, k)
    end do
    call eigmg_eigh(frame(3:n + 2, 2:n + 1), w(::2), uplo='U')
    call check(solves(a, w(::2), frame(3:n + 2, 2:n + 1), 1d-13), 'a section')
    frame(3:n + 2, 2:n + 1) = 7
    call check(all(abs(frame - 7) <= 0), 'the rest of the array')
    call eigmg_eigh(frame(2:2, 2:2), w, m=m)
    call check(m == 1 .and. abs(w(1) - 7) <= 0, 'order 1')
    call eigmg_eigh(frame(1:0, 1:0), w(1:0), m=m)
    call check(m == 0, 'order 0')
  end subroutine

  subroutine subsets()
    type(eigmg_solver) :: solver
    complex(real64) :: u(n, 4)
    real(real64) :: spectrum(n), w(4)
    integer :: m
    call solver%set('ranks', '2')
    call solver%select_indices(3, 6)
    call eigmg_eigh(a, w, u=u, m=m, solver=solver)
    call check(nint(solver%figure('ranks')) == 2, 'ranks')
    call check(nint(solver%figure('first_index')) == 3, 'first index')
    call solver%select_all()
    call eigmg_eigvalsh(a, spectrum, solver=solver)
    call check(m == 4 .and. solves(a, w, u, 1d-13) .and. all(abs(w - spectrum(3:6)) < 1d-13), 'indices')
    call solver%select_values(sum(spectrum(n - 2:n - 1))/2, huge(w))
    call eigmg_eigh(a, w, u=u, m=m, solver=solver)
    call check(m == 2 .and. solves(a, spectrum(n - 1:), u(:, :2), 1d-13), 'values')
    call solver%destroy()
  end subroutine

  subroutine generalized()
    complex(real64) :: u(n, n)
    real(real64) :: w(n), w2(n)
    real(real32) :: w32(n)
    integer :: stat
    call eigmg_eigh(a, w, b, u=u)
    call check(solves(a, w, u, 1d-13, b), 'form 1')
    call eigmg_eigvalsh(cmplx(a, kind=real32), w32, cmplx(b, kind=real32))
    call check(all(abs(w32 - w) < 1d-4), 'form 1, complex32')
    call eigmg_eigh(a, w2, b, form=2, u=u)
    call check(solves(matmul(b, matmul(a, b)), w2, u, 1d-13, b), 'form 2')
    call eigmg_eigvalsh(real(a), w, 2*real(b))
    call eigmg_eigvalsh(real(a, real32), w32, real(b, real32))
    call check(all(abs(w32 - 2*w) < 1d-4), 'form 1, real')
    call eigmg_eigvalsh(a, w, -b, stat=stat)
    call check(stat == eigmg_not_positive_definite, 'a b that is not positive definite')
  end subroutine

  subroutine metrics_and_functions()
    type(eigmg_solver) :: solver
    type(eigmg_metric) :: metric
    complex(real64) :: z(n, n), p(n, n)
    real(real64) :: w(n), top(2)
    integer :: stat
    z = a
    call eigmg_funm(z, itself)
    call check(all(abs(z - a) < 1d-13), 'the identity function')
    call eigmg_eigh(z, w, metric=metric, stat=stat)
    call check(stat == eigmg_invalid_argument, 'a metric that is not factored')

    call eigmg_factor(b, metric)
    call eigmg_funm(z, itself, p, metric=metric, solver=solver)
    call check(all(abs(matmul(b, matmul(p, b)) - a) < 1d-12), 'a function with a metric')
    call eigmg_eigh(z, w, metric=metric, solver=solver)
    call check(solves(a, w, z, 1d-12, b), 'a kept metric')
    call solver%select_largest(2)
    call eigmg_eigvalsh(a, top, b, solver=solver)
    call check(all(abs(top - w(n - 1:)) < 1d-12), 'the largest')
    call check(abs(solver%figure('value_below') - w(n - 2)) < 1d-12, 'the value below')
    call metric%destroy()
    call solver%destroy()
  end subroutine

  subroutine errors()
    type(eigmg_solver) :: solver
    complex(real64) :: z(n, n)
    real(real64) :: w(n)
    character(200) :: message
    integer :: stat
    z = a
    call eigmg_eigh(z(:, 2:), w, stat=stat, errmsg=message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'square') > 0, 'not square')
    call eigmg_eigh(z(::2, ::2), w, stat=stat, errmsg=message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'contiguous') > 0, 'strided')
    call eigmg_eigh(z(:, n:1:-1), w, stat=stat, errmsg=message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'ascending') > 0, 'reversed')
    call eigmg_eigh(z, w, b(2:, 2:), stat=stat, errmsg=message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'shape') > 0, 'a small b')
    call eigmg_eigh(z, w(2:), stat=stat, errmsg=message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'room') > 0, 'a short w')
    call check(all(abs(z - a) <= 0), 'a is left alone')
    call solver%set('colour', 'red', stat, message)
    call check(stat == eigmg_invalid_argument .and. index(message, 'colour') > 0, 'an unknown option')
    call solver%destroy()
  end subroutine

  subroutine fail_without_stat()
    real(real64) :: w(n)
    call eigmg_eigh(a, w, uplo='X')
  end subroutine

end program
