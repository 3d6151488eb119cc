# What the libraries export and import. Takes NM, OBJDUMP, LIBRARY, and DROP_INS, which may be empty.
function(symbols result library which)
  execute_process(COMMAND ${NM} --dynamic --demangle --just-symbols --${which}-only ${library}
                  OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" names "${text}")
  if(NOT names)
    message(FATAL_ERROR "${library} has no ${which} symbols")
  endif()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

function(refuse names what)
  if(names)
    list(JOIN names "\n  " names)
    message(SEND_ERROR "${what}:\n  ${names}")
  endif()
endfunction()

execute_process(COMMAND ${OBJDUMP} -p ${LIBRARY} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(NOT headers MATCHES "SONAME +libeigmg\\.so\\.[0-9]+\n")
  message(SEND_ERROR "${LIBRARY} has no versioned soname")
endif()

symbols(foreign ${LIBRARY} defined)
set(internal ${foreign})
list(FILTER foreign EXCLUDE REGEX "^EIGMG_[0-9]+$|^(eigmg_|([a-z ]+ for |eig::[A-Za-z]+ )?eig::).*@@EIGMG_[0-9]+$")
list(FILTER internal INCLUDE REGEX "eig::impl|::(State|Details)::")
refuse("${foreign}${internal}" "${LIBRARY} exports what is not public")

# A call of such a driver from a solve would come back to the drop-in, and wait for that solve.
symbols(drivers ${LIBRARY} undefined)
list(FILTER drivers INCLUDE REGEX "[sdcz](sy|he)[eg]v")
refuse("${drivers}" "${LIBRARY} calls drivers that libeigmg_lapack replaces")

foreach(library IN LISTS DROP_INS)
  symbols(foreign ${library} defined)
  list(FILTER foreign EXCLUDE REGEX "^(magmaf?_[a-z0-9_]+|(scipy_)?[sdcz](sy|he)[eg]v[drx]?(_2stage)?_(64_)?|eigmg_drop_in)$")
  list(FILTER foreign EXCLUDE REGEX "^(cusolverDn[A-Z](sy|he)[eg]v[A-Za-z_]+@@)?libcusolver\\.so\\.[0-9]+$")
  refuse("${foreign}" "${library} exports what is not public")
  execute_process(COMMAND ${OBJDUMP} -p ${library} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "NEEDED +[^\n]+" needed "${headers}")
  list(FILTER needed EXCLUDE REGEX " (libc|libdl|libpthread)\\.so| ld-linux")
  refuse("${needed}" "${library} brings more than libc into a program")
endforeach()
