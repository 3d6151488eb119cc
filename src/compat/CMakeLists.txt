# The drop-ins. They use libeigmg's public interface alone.
add_library(eigmg_compat STATIC call.cpp replaced.cpp solve.cpp)
target_link_libraries(eigmg_compat PUBLIC eigmg eigmg_settings ${CMAKE_DL_LIBS})
if(EIGMG_WITH_CUDA)
  target_link_libraries(eigmg_compat PUBLIC CUDA::cudart)
endif()

# libeigmg_NAME.so, which other projects know as eigmg::NAME.
function(eigmg_drop_in name)
  set(target eigmg_drop_in_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN})
  add_library(eigmg::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE eigmg_compat)
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME eigmg_${name} EXPORT_NAME ${name} LINK_DEPENDS ${exports}
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

eigmg_drop_in(lapack lapack.cpp)

foreach(name magma magma64)
  eigmg_drop_in(${name} magma.cpp magma_setup.cpp)
  target_include_directories(eigmg_drop_in_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/eig/magma>)
endforeach()
target_compile_definitions(eigmg_drop_in_magma64 PUBLIC MAGMA_ILP64)

# It calls whichever ScaLAPACK the program has.
if(EIGMG_WITH_MPI)
  eigmg_drop_in(scalapack scalapack.cpp scalapack_call.cpp)
  target_link_libraries(eigmg_drop_in_scalapack PRIVATE eigmg_mpi MPI::MPI_CXX)
endif()
