# What `cmake --install` copies, and the files by which other projects find it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/eigmg)
set(installed eigmg)
install(TARGETS eigmg EXPORT eigmg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set_property(TARGET eigmg APPEND PROPERTY INSTALL_RPATH "$ORIGIN")  # It loads libeigmg_mpi from beside itself.
install(DIRECTORY include/eig TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ examples TYPE DOC)

if(EIGMG_DROP_INS)
  set(magma eigmg_drop_in_magma eigmg_drop_in_magma64)
  set(plain eigmg_drop_in_lapack)
  if(TARGET eigmg_drop_in_cusolver)
    list(APPEND plain eigmg_drop_in_cusolver)
  endif()
  install(TARGETS ${plain} EXPORT eigmg)
  install(TARGETS ${magma} EXPORT eigmg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eig/magma)
  get_property(private_solvers GLOBAL PROPERTY EIGMG_PRIVATE_SOLVERS)
  install(TARGETS ${private_solvers} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  list(APPEND installed ${plain} ${magma} ${private_solvers})
endif()

if(TARGET eigmg_fortran)
  install(TARGETS eigmg_fortran EXPORT eigmg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eig/fortran)
  # With the source, for those who use another compiler.
  install(DIRECTORY ${PROJECT_BINARY_DIR}/fortran/modules/ fortran/
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eig/fortran PATTERN CMakeLists.txt EXCLUDE)
endif()
if(TARGET eigmg_elpa_fortran)
  install(TARGETS eigmg_elpa_fortran EXPORT eigmg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/eig/fortran/elpa)
endif()

if(EIGMG_WITH_MPI)
  set(with_mpi eigmg_mpi)
  if(EIGMG_DROP_INS)
    list(APPEND with_mpi eigmg_drop_in_scalapack eigmg_drop_in_elpa)
  endif()
  install(TARGETS ${with_mpi} EXPORT eigmg)
  list(APPEND installed ${with_mpi})
  set_property(TARGET ${with_mpi} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

if(EIGMG_PROGRAMS)
  set(programs eigmg_cli bench_syevd)
  install(TARGETS ${programs})
  list(APPEND installed ${programs})
  # The programs find the library by a relative path, so either tree can be moved.
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}" "$ORIGIN/../lib")
  if(EIGMG_PYTHON)  # In the Python package the library lies beside it.
    set_property(TARGET eigmg_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
endif()
# One search path for both trees. CMake would pad a separate one for the build with empty entries, and the
# loader takes those for the working directory.
set_target_properties(${installed} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

install(EXPORT eigmg NAMESPACE eigmg:: FILE eigmgConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(eigmgConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/eigmgConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/eigmg.pc.in eigmg.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/eigmg.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# `cpack` in the build directory makes an archive that works wherever it is unpacked.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME eigmg-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
