# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.16)
project(ksymres_examples C CXX)

find_package(ksymres 0.1 REQUIRED)

add_executable(print_stack print_stack.c)
target_link_libraries(print_stack PRIVATE ksymres::ksymres_static)

add_executable(top_functions top_functions.cpp)
target_compile_features(top_functions PRIVATE cxx_std_20)
target_link_libraries(top_functions PRIVATE ksymres::ksymres)
