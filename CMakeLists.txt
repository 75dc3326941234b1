cmake_minimum_required(VERSION 3.18)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(gr-fssei VERSION ${version} LANGUAGES C CXX)
enable_testing()
include(GNUInstallDirs)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

# The Python that has GNU Radio, PyTorch and the rest: an active environment's, or that of ./run.
find_program(PYTHON_EXECUTABLE python3
    HINTS ENV VIRTUAL_ENV ENV CONDA_PREFIX ${PROJECT_SOURCE_DIR}/.venv /usr
    PATH_SUFFIXES bin NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH REQUIRED)
set(python ${PYTHON_EXECUTABLE})
find_package(Gnuradio 3.10.5 REQUIRED)
include(GrPython) # sets GR_PYTHON_DIR

set(package ${PROJECT_SOURCE_DIR}/python/gr_fssei)
set(python_in_checkout ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/python ${python})
execute_process(
    COMMAND ${python_in_checkout} -c "import torch, zmq, gr_fssei.cli, gr_fssei.blocks.examples"
    RESULT_VARIABLE incomplete OUTPUT_QUIET ERROR_QUIET)
if(incomplete)
    message(WARNING "${python} lacks libraries that the blocks need, so only the C++ reader will "
        "work. Run ${PROJECT_SOURCE_DIR}/run once, then: cmake -UPYTHON_EXECUTABLE .")
endif()

add_subdirectory(lib)

install(DIRECTORY ${package} DESTINATION ${GR_PYTHON_DIR}
    PATTERN __pycache__ EXCLUDE PATTERN grc EXCLUDE)
install(DIRECTORY grc DESTINATION ${GR_PYTHON_DIR}/gr_fssei/blocks PATTERN __pycache__ EXCLUDE)

get_filename_component(site ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
set(blocks ${CMAKE_INSTALL_FULL_DATADIR}/gnuradio/grc/blocks/fssei)
add_custom_target(companion ALL
    COMMAND ${python} -I ${package}/blocks/companion.py ${PROJECT_BINARY_DIR}/companion ${blocks} ${site}
    VERBATIM)
install(DIRECTORY ${PROJECT_BINARY_DIR}/companion/ DESTINATION ${blocks})

configure_file(apps/fssei.in fssei @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/fssei apps/train_fssei.py TYPE BIN)
file(GLOB examples CONFIGURE_DEPENDS examples/*.grc examples/*.service)
install(FILES ${examples} DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/fssei)

add_custom_target(uninstall
    COMMAND xargs --arg-file=install_manifest.txt --delimiter=\\n rm -fv VERBATIM)

foreach(topic blocks stages commands)
    add_test(NAME ${topic} COMMAND ${python_in_checkout} -m pytest -q tests/test_${topic}.py
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
