! The Fortran module on a 2 x 2 grid. The matrices are tridiagonal, with eigenpairs in closed form.
program fortran_test
  use mpi
  use eigmg
  implicit none
  integer, parameter :: dp = kind(1d0), n = 13, nb = 3, wanted = 4
  real(dp), parameter :: pi = acos(-1d0)
  type(eigmg_solver) :: solver
  integer :: rank, error, stat, m, k
  integer, allocatable :: rows(:), columns(:)
  real(dp), allocatable :: a(:, :), b(:, :), u(:, :)
  real(dp) :: w(n), exact(n)
  character(200) :: message

  call eigmg_mpi_start(solver, 0, stat)
  call check(stat == eigmg_invalid_argument, 'before MPI_Init')
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  rows = pack([(k, k=1, n)], [(mod((k - 1)/nb + 1, 2) == rank/2, k=1, n)])
  columns = pack([(k, k=1, n)], [(mod((k - 1)/nb, 2) == mod(rank, 2), k=1, n)])
  exact = [(2 - 2*cos(k*pi/(n + 1)), k=1, n)]

  call eigmg_mpi_start(solver, mpi_comm_world)
  call solver%use_block_cyclic(n, nb, nb, 2, 2, rank/2, mod(rank, 2), rsrc=1)
  a = tridiagonal(2d0, -1d0)
  call eigmg_eigh(a(:, :size(columns) - rank/3), w, solver=solver, stat=stat, errmsg=message)
  call check(stat == eigmg_invalid_argument .and. message == 'rank 3: a is too small for its part of the matrix', message)

  call eigmg_eigh(a, w, solver=solver)
  call check(all(abs(w - exact) < 1d-13) .and. holds_modes(a, 1d0), 'all eigenpairs')
  call check(solver%figure('ranks') == 4, 'ranks')

  a = tridiagonal(2d0, -1d0)
  b = tridiagonal(4d0, 0d0)
  allocate (u(size(rows), count(columns <= wanted)))
  call solver%select_indices(1, wanted)
  call eigmg_eigh(a, w(:wanted), b=b, u=u, m=m, solver=solver)
  call check(m == wanted .and. all(abs(w(:m) - exact(:m)/4) < 1d-13) .and. holds_modes(u, 0.5d0), 'a subset with a metric')

  call solver%destroy()
  call mpi_finalize(error)

contains

  function tridiagonal(diagonal, beside) result(part)
    real(dp), intent(in) :: diagonal, beside
    real(dp) :: part(size(rows), size(columns))
    integer :: j
    do j = 1, size(columns)
      part(:, j) = merge(diagonal, merge(beside, 0d0, abs(rows - columns(j)) == 1), rows == columns(j))
    end do
  end function

  logical function holds_modes(part, norm)
    real(dp), intent(in) :: part(:, :), norm
    integer :: j
    holds_modes = .true.
    do j = 1, size(part, 2)
      holds_modes = holds_modes .and. &
                    all(abs(abs(part(:, j)) - norm*sqrt(2d0/(n + 1))*abs(sin(rows*columns(j)*pi/(n + 1)))) < 1d-12)
    end do
  end function

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'failed: '//what
  end subroutine

end program
