! The Fortran module: the lowest modes of a rod with fixed ends, K u = w M u, by linear finite elements.
program vibrating_rod
  use, intrinsic :: iso_fortran_env, only: real64
  use eigmg
  implicit none
  integer, parameter :: n = 200, modes = 4
  real(real64), parameter :: h = 1.0_real64/(n + 1), pi = acos(-1.0_real64)
  real(real64), allocatable :: stiffness(:, :), mass(:, :)
  real(real64) :: w(modes), shapes(n, modes), exact
  type(eigmg_solver) :: solver
  integer :: j

  allocate (stiffness(n, n), mass(n, n), source=0.0_real64)
  do j = 1, n  ! Only the lower triangles are read.
    stiffness(j, j) = 2/h
    mass(j, j) = 4*h/6
    if (j == n) exit
    stiffness(j + 1, j) = -1/h
    mass(j + 1, j) = h/6
  end do

  call solver%read_environment()
  call solver%select_indices(1, modes)
  call eigmg_eigh(stiffness, w, b=mass, u=shapes, solver=solver)
  call solver%destroy()

  do j = 1, modes
    exact = 6/h**2*(1 - cos(j*pi*h))/(2 + cos(j*pi*h))
    print '(a, i0, 2(a, f13.9))', 'mode ', j, ': frequency ', sqrt(w(j)), ', exactly ', sqrt(exact)
    if (.not. abs(w(j) - exact) < 1e-8_real64*exact) error stop 'a wrong frequency'
  end do
end program
