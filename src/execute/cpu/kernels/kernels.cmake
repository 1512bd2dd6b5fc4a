# Sets kernel_sources. Only the files of an instruction set are compiled for it; kernels.c picks
# among them at run time.
set(kernels ${CMAKE_CURRENT_LIST_DIR})
file(GLOB kernel_sources CONFIGURE_DEPENDS ${kernels}/*.c ${kernels}/c/*.c)

# Full debugging information for so much inlining doubles the time to compile.
macro(add_kernels file)
  list(APPEND kernel_sources ${kernels}/${file})
  set_source_files_properties(${kernels}/${file} PROPERTIES COMPILE_OPTIONS "-g1;${ARGN}")
  if(VINFER_FUZZ) # unrolled and instrumented, they take clang many minutes
    set_property(SOURCE ${kernels}/${file} APPEND PROPERTY
      COMPILE_OPTIONS -O0 -fno-sanitize=undefined,fuzzer-no-link)
  endif()
endmacro()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq)
  add_kernels(avx2/avx2.c -mavx2 -mfma)
  add_kernels(avx512/avx512.c ${avx512})
  add_kernels(avx512/avx512_vnni.c ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon/neon.c)
  add_kernels(neon/neon_dot.c -march=armv8.2-a+dotprod)
endif()

# Plain loops over rows, which the compiler turns into vectors at this level.
set_source_files_properties(${kernels}/../run/sample.c PROPERTIES COMPILE_OPTIONS -O3)
