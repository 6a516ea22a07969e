cmake_minimum_required(VERSION 3.15)

file(STRINGS partsort.h version REGEX "^#define PS_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(partsort VERSION ${version} LANGUAGES C
        DESCRIPTION "Exact particle births and stable draw orders")

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE
   AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
endif()

# Static, unless BUILD_SHARED_LIBS is on.
add_library(partsort partsort.c)
add_library(partsort::partsort ALIAS partsort)
target_include_directories(partsort PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(partsort PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL PS_BUILDING
    # A minor version may add fields to a struct, so only the source is compatible across them.
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
    target_compile_definitions(partsort PUBLIC PS_SHARED)
    set(pc_cflags -DPS_SHARED)
endif()

# These come after an engine's own flags, so they undo its fast-math for this file alone.
if(MSVC)
    target_compile_options(partsort PRIVATE /fp:precise)
else()
    target_compile_options(partsort PRIVATE
        -fno-fast-math -ffp-contract=off -fno-trapping-math -fno-math-errno)
    target_link_libraries(partsort PRIVATE m)
    set(pc_libs -lm)
endif()

# MSVC has no target attributes, so the same file is compiled again for the AVX2 kernels.
string(COMPARE EQUAL "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_ARCHITECTURE_ID}" "MSVC x64" is_msvc)
option(PARTSORT_AVX2_APART "Compile the AVX2 kernels as an object of their own" ${is_msvc})
if(PARTSORT_AVX2_APART)
    set(half ${PROJECT_BINARY_DIR}/partsort_avx2.c)
    file(GENERATE OUTPUT ${half} CONTENT "#define PS_AVX2_HALF\n#include \"partsort.c\"\n")
    target_sources(partsort PRIVATE ${half})
    set_source_files_properties(partsort.c PROPERTIES COMPILE_DEFINITIONS PS_AVX2_LINKED)
    if(MSVC)
        set_source_files_properties(${half} PROPERTIES COMPILE_OPTIONS /arch:AVX2)
    else()
        target_compile_options(partsort PRIVATE -mxsave)
        set_source_files_properties(${half} PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2")
    endif()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/partsort)
install(TARGETS partsort EXPORT partsort)
install(FILES partsort.h TYPE INCLUDE)
install(EXPORT partsort NAMESPACE partsort:: FILE partsort-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(partsort-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/partsort-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that an installed tree can be moved.
file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(partsort.pc.in partsort.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/partsort.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
