# A drop-in is a shim that needs only libc. It opens a solver's library privately, at the first call worth taking.
#
# That library has its own copy of the solver, of the C++ runtime and, where a static one links, of the BLAS. So it
# neither meets another version of them in the program, nor forces its own on what the program loads later.
find_library(EIGMG_STATIC_OPENBLAS libopenblas.a)
include(CheckCSourceCompiles)
if(EIGMG_STATIC_OPENBLAS)
  set(CMAKE_REQUIRED_LIBRARIES ${EIGMG_STATIC_OPENBLAS} Threads::Threads m)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -fPIC LINKER:--no-undefined)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  check_c_source_compiles("void cblas_zgemm(void); int main(void) { cblas_zgemm(); }" EIGMG_STATIC_OPENBLAS_LINKS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
endif()

add_library(eigmg_compat STATIC solver/arguments.cpp solver/policy.cpp)
target_link_libraries(eigmg_compat PUBLIC eigmg_api)

function(eigmg_private_solver name)
  set(target eigmg_private_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/solver/exports.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE eigmg_compat)
  if(EIGMG_STATIC_OPENBLAS_LINKS)
    set_property(TARGET ${target} PROPERTY EIGMG_BLAS ${EIGMG_STATIC_OPENBLAS})
  endif()
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--as-needed,--no-undefined,--version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} SUFFIX -${PROJECT_VERSION}.so)
  set_property(GLOBAL APPEND PROPERTY EIGMG_PRIVATE_SOLVERS ${target})
endfunction()

add_library(eigmg_shim_settings INTERFACE)
target_link_libraries(eigmg_shim_settings INTERFACE eigmg_settings ${CMAKE_DL_LIBS})
target_compile_options(eigmg_shim_settings INTERFACE
  -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${EIGMG_WERROR}>:-Werror>)
target_compile_definitions(eigmg_shim_settings INTERFACE _GNU_SOURCE EIGMG_VERSION="${PROJECT_VERSION}"
  EIGMG_SERIAL_SOLVER="$ORIGIN/libeigmg_private_serial-${PROJECT_VERSION}.so"
  EIGMG_MPI_SOLVER="$ORIGIN/libeigmg_private_mpi-${PROJECT_VERSION}.so")
add_library(eigmg_shim OBJECT shim/shim.c shim/replaced.c)
target_link_libraries(eigmg_shim PUBLIC eigmg_shim_settings)

# libeigmg_NAME.so, which other projects know as eigmg::NAME. A symbol with no version stands in for any.
function(eigmg_drop_in name solver)
  set(target eigmg_drop_in_${name})
  add_library(${target} SHARED ${ARGN})
  add_library(eigmg::${name} ALIAS ${target})
  add_dependencies(${target} eigmg_private_${solver})
  target_link_libraries(${target} PRIVATE eigmg_shim)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME eigmg_${name} EXPORT_NAME ${name}
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

eigmg_private_solver(serial solver/cusolver.cpp solver/rules.cpp solver/serial.cpp solver/whole.cpp)
eigmg_drop_in(lapack serial shim/lapack.c)

foreach(name magma magma64)
  eigmg_drop_in(${name} serial shim/magma.c shim/magma_setup.c)
  target_include_directories(eigmg_drop_in_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/eig/magma>)
endforeach()
target_compile_definitions(eigmg_drop_in_magma64 PUBLIC MAGMA_ILP64)

if(EIGMG_WITH_CUDA)
  find_path(EIGMG_CUSOLVER_INCLUDE cusolverDn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(EIGMG_WITH_CUDA AND EIGMG_CUSOLVER_INCLUDE)
  file(STRINGS ${EIGMG_CUSOLVER_INCLUDE}/cusolver_common.h major REGEX "define +CUSOLVER_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")
  set(soname libcusolver.so.${major})
  eigmg_drop_in(cusolver serial shim/cusolver.c)
  set_property(TARGET eigmg_drop_in_cusolver PROPERTY EIGMG_REPLACED ${soname})
  target_compile_definitions(eigmg_drop_in_cusolver PRIVATE EIGMG_CUSOLVER_SONAME="${soname}")
  target_compile_definitions(eigmg_private_serial PRIVATE EIGMG_WITH_CUSOLVER)
  foreach(target eigmg_drop_in_cusolver eigmg_private_serial)
    target_include_directories(${target} SYSTEM PRIVATE ${EIGMG_CUSOLVER_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  endforeach()
  # A process may hold two major versions of cuSOLVER, and neither can use the other's handles. The symbols
  # carry this version's name, so the loader leaves the calls of any other alone.
  set(versions ${CMAKE_CURRENT_BINARY_DIR}/cusolver.map)
  file(CONFIGURE OUTPUT ${versions} CONTENT "${soname} { global: cusolverDn*; };\n")
  target_link_options(eigmg_drop_in_cusolver PRIVATE LINKER:--version-script=${versions})
  set_property(TARGET eigmg_drop_in_cusolver PROPERTY LINK_DEPENDS ${versions})
endif()

if(EIGMG_WITH_MPI)
  eigmg_sources(mpi_sources solver/mpi)
  eigmg_private_solver(mpi ${mpi_sources} ../mpi/transport.cpp)
  target_link_libraries(eigmg_private_mpi PRIVATE MPI::MPI_CXX)
  eigmg_drop_in(scalapack mpi shim/scalapack.c)
  eigmg_drop_in(elpa mpi shim/elpa.c shim/elpa_handle.c)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
  check_cxx_source_compiles("#include <mpi.h>\nint main() { return OPEN_MPI; }" EIGMG_FOR_OPEN_MPI)
  target_compile_definitions(eigmg_shim_settings INTERFACE EIGMG_FOR_OPEN_MPI=$<BOOL:${EIGMG_FOR_OPEN_MPI}>)
  # ScaLAPACK's calls the program's own BLACS, which a static ScaLAPACK would otherwise leave out.
  foreach(symbol Cblacs_gridinfo Cblacs_get Cblacs2sys_handle)
    target_link_options(eigmg_drop_in_scalapack INTERFACE LINKER:--undefined=${symbol})
  endforeach()
endif()
