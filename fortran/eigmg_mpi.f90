! The part of the module that needs libeigmg_mpi.
submodule(eigmg) eigmg_mpi
  implicit none

  interface
    type(c_ptr) function c_mpi_create(comm) bind(c, name='eigmg_mpi_create_fortran')
      import
      integer(c_int), value :: comm
    end function
  end interface

contains

  ! gfortran keeps the module's private procedures from a submodule, so this reports for itself.
  module procedure eigmg_mpi_start
    character(*), parameter :: cause = 'MPI is not running, or the communicator is null or an intercommunicator'
    call solver%destroy()
    solver%handle = c_mpi_create(int(comm, c_int))
    if (present(stat)) stat = merge(eigmg_success, eigmg_invalid_argument, c_associated(solver%handle))
    if (c_associated(solver%handle)) return
    if (present(errmsg)) errmsg = cause
    if (.not. present(stat)) error stop 'eigmg: '//cause
  end procedure

end submodule
