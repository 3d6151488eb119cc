# libeigmg_fortran. It is static, since a compiled module serves only the compiler that made it.
add_library(eigmg_fortran STATIC eigmg.F90 eigmg_mpi.f90)
add_library(eigmg::fortran ALIAS eigmg_fortran)
set_target_properties(eigmg_fortran PROPERTIES EXPORT_NAME fortran
                      Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_include_directories(eigmg_fortran PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>)
target_link_libraries(eigmg_fortran PUBLIC eigmg)
target_compile_options(eigmg_fortran PRIVATE
  "$<$<Fortran_COMPILER_ID:GNU>:-std=f2018;-Wall;-Wextra;$<$<BOOL:${EIGMG_WERROR}>:-Werror>>")
