# cmake -S examples/hip -B build -DCMAKE_CXX_COMPILER=clang++-22 && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(mandelbrot CXX)

find_program(LANEFOLD lanefold REQUIRED)
execute_process(COMMAND ${LANEFOLD} plugin-path OUTPUT_VARIABLE LANEFOLD_PLUGIN
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(mandelbrot STATIC mandelbrot.hip)
target_compile_options(mandelbrot PRIVATE -fpass-plugin=${LANEFOLD_PLUGIN})

# CMake's own HIP language needs ROCm. Without it, clang takes the file as C++ with these flags.
set_source_files_properties(mandelbrot.hip PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xhip")
target_compile_options(mandelbrot PRIVATE -O3 --offload-arch=gfx1100 -nogpuinc -nogpulib)
