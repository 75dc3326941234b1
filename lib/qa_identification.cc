// Reads serialised messages from standard input, and prints each as the reader sees it, in JSON.
// qa_identification.py feeds it what the Python block published.
// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/fssei/identification.h>

#include <iomanip>
#include <iostream>
#include <utility>

using namespace gr::fssei;

namespace {

void print(const candidate& value);
void print(const std::string& value) { std::cout << std::quoted(value); }
void print(verdict_t value) { print(std::string(to_string(value))); }

template <typename T>
std::enable_if_t<std::is_arithmetic_v<T>> print(T value)
{
    std::cout << std::boolalpha << std::setprecision(17) << value;
}

template <typename T>
void print(const std::optional<T>& value)
{
    if (value)
        print(*value);
    else
        std::cout << "null";
}

template <typename T>
void print(const std::vector<T>& values)
{
    std::cout << '[';
    for (const auto& value : values) {
        std::cout << (&value == &values.front() ? "" : ",");
        print(value);
    }
    std::cout << ']';
}

template <typename T>
void print_member(const char*& separator, const std::string& name, const T& value);

template <typename T>
void print(const std::map<std::string, T>& values)
{
    const char* separator = "";
    std::cout << '{';
    for (const auto& [name, value] : values)
        print_member(separator, name, value);
    std::cout << '}';
}

template <typename T>
void print_member(const char*& separator, const std::string& name, const T& value)
{
    std::cout << std::exchange(separator, ",") << std::quoted(name) << ':';
    print(value);
}

#define PRINT_MEMBER(name, ...) print_member(separator, #name, value.name);
#define PRINT_STRUCT(FIELDS)    \
    const char* separator = ""; \
    std::cout << '{';           \
    FIELDS(PRINT_MEMBER)        \
    std::cout << '}';

void print(const candidate& value) { PRINT_STRUCT(FSSEI_CANDIDATE_FIELDS) }
void print(const identification& value) { PRINT_STRUCT(FSSEI_IDENTIFICATION_FIELDS) }

} // namespace

int main()
{
    while (std::cin.peek() != EOF) {
        try {
            print(read_identification(pmt::deserialize(*std::cin.rdbuf())));
        } catch (const malformed_message& error) {
            print(std::string(error.what()));
        }
        std::cout << '\n';
    }
}
