# libeigmg_mpi. It holds the calls of MPI alone; all else is libeigmg's.
add_library(eigmg_mpi SHARED transport.cpp)
add_library(eigmg::mpi ALIAS eigmg_mpi)
target_link_libraries(eigmg_mpi PUBLIC eigmg PRIVATE eigmg_settings MPI::MPI_CXX)
set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
target_link_options(eigmg_mpi PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
set_target_properties(eigmg_mpi PROPERTIES EXPORT_NAME mpi LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
