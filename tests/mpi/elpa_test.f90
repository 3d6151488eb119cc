! A program for ELPA's Fortran interface. It is built against our module, and against ELPA's as the reference.
program elpa_test
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi
  use elpa
  implicit none
  integer, parameter :: n = 37, wanted = 20, nblk = 4
  integer, external :: numroc, indxl2g
  class(elpa_t), pointer :: e
  complex(real64) :: a(n, n), b(n, n)
  integer, allocatable :: rows(:), columns(:)
  integer :: error, processes, context, grid_rows, grid_columns, row, column, i, j

  call mpi_init(error)
  call mpi_comm_size(mpi_comm_world, processes, error)
  context = mpi_comm_world
  call blacs_gridinit(context, 'C', 2, processes/2)
  call blacs_gridinfo(context, grid_rows, grid_columns, row, column)
  rows = [(indxl2g(i, nblk, row, 0, grid_rows), i=1, numroc(n, nblk, row, 0, grid_rows))]
  columns = [(indxl2g(j, nblk, column, 0, grid_columns), j=1, numroc(n, nblk, column, 0, grid_columns))]
  a = reshape([((cmplx(cos(1d0*i*j), sin(1d0*(i - j)*(i + j)), real64), i=1, n), j=1, n)], [n, n])
  b = a
  do i = 1, n
    b(i, i) = 2*n + i
  end do

  call check(elpa_init(20171201) == ELPA_OK, 'elpa_init')
  e => elpa_allocate(error)
  call e%set('na', n, error)
  call e%set('nev', wanted, error)
  call e%set('local_nrows', size(rows), error)
  call e%set('local_ncols', size(columns), error)
  call e%set('nblk', nblk, error)
  call e%set('mpi_comm_parent', mpi_comm_world, error)
  call e%set('process_row', row, error)
  call e%set('process_col', column, error)
  call e%set('blacs_context', context, error)
  call check(e%setup() == ELPA_OK, 'setup')
  call e%set('solver', ELPA_SOLVER_1STAGE, error)
  call e%get('solver', i, error)
  call check(error == ELPA_OK .and. i == ELPA_SOLVER_1STAGE, 'get')
  call e%get('colour', i, error)
  call check(error /= ELPA_OK, 'a setting that has no value')

  call standard()
  call generalized()
  call cholesky()
  call elpa_deallocate(e, error)
  call elpa_uninit(error)
  call mpi_finalize(error)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'FAILED: ', what
    call mpi_abort(mpi_comm_world, 1, error)
  end subroutine

  function whole(part)
    complex(real64), intent(in) :: part(:, :)
    complex(real64) :: whole(n, n), own(n, n)
    integer :: status
    own = 0
    own(rows, columns) = part
    call mpi_allreduce(own, whole, n*n, mpi_double_complex, mpi_sum, mpi_comm_world, status)
  end function

  ! Tests that the first columns of z make x diagonal, with these values, and y the identity.
  logical function solves(x, y, w, z)
    complex(real64), intent(in) :: x(n, n), y(n, n), z(:, :)
    real(real64), intent(in) :: w(n)
    real(real64), parameter :: limit = 1d-12
    complex(real64) :: all_of_z(n, n), u(n, wanted), overlaps(wanted, wanted)
    all_of_z = whole(z)
    u = all_of_z(:, :wanted)
    overlaps = matmul(conjg(transpose(u)), matmul(y, u)) - identity(wanted)
    solves = all(abs(matmul(x, u) - matmul(y, u)*spread(w(:wanted), 1, n)) < limit) .and. all(abs(overlaps) < limit)
  end function

  function identity(order)
    integer, intent(in) :: order
    complex(real64) :: identity(order, order)
    integer :: k, l
    identity = reshape([((merge(1, 0, k == l), k=1, order), l=1, order)], [order, order])
  end function

  subroutine standard()
    complex(real64), dimension(size(rows), size(columns)) :: x, z
    real(real64), dimension(size(rows), size(columns)) :: real_x, real_z
    real(real64) :: w(n), alone(n)
    x = a(rows, columns)
    call e%eigenvectors(x, w, z, error)
    call check(solves(a, identity(n), w, z) .and. error == ELPA_OK, 'eigenvectors')
    x = a(rows, columns)
    call e%eigenvalues(x, alone, error)
    call check(error == ELPA_OK .and. all(abs(alone - w) < 1d-12), 'eigenvalues')
    real_x = real(a(rows, columns))
    call e%eigenvectors(real_x, w, real_z, error)
    call check(solves(cmplx(real(a), kind=real64), identity(n), w, cmplx(real_z, kind=real64)), 'real eigenvectors')
  end subroutine

  subroutine generalized()
    complex(real64), dimension(size(rows), size(columns)) :: x, y, z
    real(real64) :: w(n), alone(n)
    integer :: call_number
    y = b(rows, columns)
    do call_number = 1, 2
      x = call_number*a(rows, columns)
      call e%generalized_eigenvectors(x, y, w, z, call_number > 1, error)
      call check(solves(call_number*a, b, w, z) .and. error == ELPA_OK, 'generalized_eigenvectors')
    end do
    x = 2*a(rows, columns)
    y = b(rows, columns)
    call e%generalized_eigenvalues(x, y, alone, .false., error)
    call check(error == ELPA_OK .and. all(abs(alone - w) < 1d-12), 'generalized_eigenvalues')
  end subroutine

  subroutine cholesky()
    complex(real64) :: y(size(rows), size(columns)), r(n, n)
    y = b(rows, columns)
    call e%cholesky(y, error)
    r = whole(y)
    call check(error == ELPA_OK .and. all(abs(matmul(conjg(transpose(r)), r) - b) < 1d-12), 'cholesky')
    call check(all([((abs(r(i, j)) <= 0, i=j + 1, n), j=1, n)]), 'zeros under the factor')
  end subroutine

end program
