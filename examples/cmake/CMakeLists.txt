# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/beside
cmake_minimum_required(VERSION 3.18)
project(beside LANGUAGES CXX)
find_package(cuarray 0.1 REQUIRED)

add_executable(beside main.cpp)
target_compile_features(beside PRIVATE cxx_std_17)
target_link_libraries(beside PRIVATE cuarray::static)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  set_target_properties(beside PROPERTIES CUDA_ARCHITECTURES 75)
  target_sources(beside PRIVATE application.cu)
  target_include_directories(beside PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_definitions(beside PRIVATE HAS_CUDA)
endif()
