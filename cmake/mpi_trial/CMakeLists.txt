# A trial of the search for MPI. It fails to configure if that search would stop the real project.
cmake_minimum_required(VERSION 3.25)
project(mpi_trial LANGUAGES CXX)
find_package(MPI QUIET COMPONENTS CXX)
