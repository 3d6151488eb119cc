# The Python package. The main project adds this folder; alone, it builds against an installed libeigmg.
if(NOT TARGET eigmg::eigmg)
  cmake_minimum_required(VERSION 3.25)
  project(eigmg_python LANGUAGES CXX)
  find_package(eigmg REQUIRED)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(eigmg_python NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(eigmg_python PRIVATE eigmg::eigmg $<TARGET_NAME_IF_EXISTS:eigmg_settings>)

# The build tree holds the whole package: put build/python on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/eigmg)
set_target_properties(eigmg_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS eigmg/*.py eigmg/*.pyi eigmg/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

set(into_package DESTINATION eigmg COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS eigmg_python LIBRARY ${into_package})
install(FILES ${files} ${into_package})

if(TARGET eigmg)
  # A wheel cannot hold links, so it gets one copy of the library, under its soname.
  install(FILES $<TARGET_FILE:eigmg> RENAME $<TARGET_SONAME_FILE_NAME:eigmg> ${into_package})
  set_target_properties(eigmg_python PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/../../lib")

  # The program and the drop-ins lie beside it, as far as they are built.
  get_property(private_solvers GLOBAL PROPERTY EIGMG_PRIVATE_SOLVERS)
  foreach(target eigmg_cli eigmg_mpi eigmg_drop_in_lapack eigmg_drop_in_scalapack eigmg_drop_in_elpa
                 eigmg_drop_in_cusolver ${private_solvers})
    if(NOT TARGET ${target})
      continue()
    endif()
    set(name $<TARGET_FILE_NAME:${target}>)
    if(target MATCHES drop_in)
      set(name $<TARGET_LINKER_FILE_NAME:${target}>)
    endif()
    install(PROGRAMS $<TARGET_FILE:${target}> RENAME ${name} ${into_package})
    add_dependencies(eigmg_python ${target})
  endforeach()
  if(SKBUILD)
    # A process has one cuBLAS and one NCCL. If pip installed them for PyTorch or JAX, it must be those.
    set_property(TARGET eigmg ${private_solvers} APPEND PROPERTY INSTALL_RPATH
      $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cublas/lib $ORIGIN/../nvidia/cuda_runtime/lib
      $ORIGIN/../nvidia/cusolver/lib $ORIGIN/../nvidia/nccl/lib)
  endif()
else()
  set_target_properties(eigmg_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
