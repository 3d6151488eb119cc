# Files and host arrays for the programs and the tests. Not part of libeigmg.
eigmg_sources(sources .)
add_library(eigmg_io STATIC ${sources})
target_include_directories(eigmg_io PUBLIC ${PROJECT_SOURCE_DIR}/cli)
target_include_directories(eigmg_io SYSTEM PRIVATE ${EIGMG_CSV_INCLUDE})
target_link_libraries(eigmg_io PUBLIC eigmg_settings PRIVATE eigmg_host ZLIB::ZLIB ${EIGMG_CSV})
