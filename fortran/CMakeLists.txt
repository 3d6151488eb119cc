# A static library, since a compiled module serves only the compiler that made it. Its modules go to `folder`.
function(eigmg_fortran_library name folder)
  add_library(eigmg_${name} STATIC ${ARGN})
  add_library(eigmg::${name} ALIAS eigmg_${name})
  set_target_properties(eigmg_${name} PROPERTIES EXPORT_NAME ${name}
                        Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder}
                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_include_directories(eigmg_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/${folder}>)
  target_compile_options(eigmg_${name} PRIVATE
    "$<$<Fortran_COMPILER_ID:GNU>:-std=f2018;-Wall;-Wextra;$<$<BOOL:${EIGMG_WERROR}>:-Werror>>")
endfunction()

eigmg_fortran_library(fortran modules eigmg.F90 eigmg_mpi.f90)
target_link_libraries(eigmg_fortran PUBLIC eigmg)

# The module elpa has a folder of its own, so that it hides ELPA's only from those who ask for it.
if(TARGET eigmg_drop_in_elpa)
  eigmg_fortran_library(elpa_fortran modules/elpa elpa/elpa.F90)
  target_link_libraries(eigmg_elpa_fortran PUBLIC eigmg_drop_in_elpa)
endif()
