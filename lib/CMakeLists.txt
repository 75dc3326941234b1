set(fields ${PROJECT_BINARY_DIR}/include/gnuradio/fssei/fields.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/gnuradio/fssei)
add_custom_command(
    OUTPUT ${fields}
    COMMAND ${python_in_checkout} ${CMAKE_CURRENT_SOURCE_DIR}/generate_fields.py ${fields}
    DEPENDS generate_fields.py ${package}/core/records.py
    VERBATIM)

add_library(gnuradio-fssei SHARED identification.cc ${fields})
add_library(gnuradio::gnuradio-fssei ALIAS gnuradio-fssei)
target_compile_features(gnuradio-fssei PUBLIC cxx_std_17)
target_link_libraries(gnuradio-fssei PUBLIC gnuradio::gnuradio-pmt)
target_include_directories(gnuradio-fssei PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Until 1.0, each minor version may add a member to the record.
set_target_properties(gnuradio-fssei PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    CXX_VISIBILITY_PRESET hidden)

set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-fssei)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gnuradio-fsseiConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS gnuradio-fssei EXPORT targets)
install(EXPORT targets
    FILE gnuradio-fsseiTargets.cmake NAMESPACE gnuradio:: DESTINATION ${cmake_package})
install(FILES
    gnuradio-fsseiConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/gnuradio-fsseiConfigVersion.cmake
    DESTINATION ${cmake_package})
install(FILES ${PROJECT_SOURCE_DIR}/include/gnuradio/fssei/identification.h ${fields}
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gnuradio/fssei)

add_executable(qa_identification qa_identification.cc)
target_link_libraries(qa_identification gnuradio::gnuradio-fssei)
add_test(NAME cpp_reader
    COMMAND ${python_in_checkout} ${CMAKE_CURRENT_SOURCE_DIR}/qa_identification.py
        $<TARGET_FILE:qa_identification>)
