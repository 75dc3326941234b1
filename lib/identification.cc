// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/fssei/identification.h>

namespace gr::fssei {
namespace {

void require(bool holds, const char* expected)
{
    if (!holds)
        throw malformed_message(std::string("expected ") + expected);
}

void read(const pmt::pmt_t& value, candidate& out);

[[maybe_unused]] void read(const pmt::pmt_t& value, bool& out)
{
    require(pmt::is_bool(value), "a boolean");
    out = pmt::to_bool(value);
}

void read(const pmt::pmt_t& value, std::int64_t& out)
{
    require(pmt::is_integer(value) || pmt::is_uint64(value), "an integer");
    out = pmt::is_integer(value) ? pmt::to_long(value)
                                 : static_cast<std::int64_t>(pmt::to_uint64(value));
}

void read(const pmt::pmt_t& value, double& out)
{
    require(pmt::is_real(value) || pmt::is_integer(value), "a number");
    out = pmt::to_double(value);
}

void read(const pmt::pmt_t& value, std::string& out)
{
    if (pmt::is_u8vector(value)) { // text that came off the air
        const auto bytes = pmt::u8vector_elements(value);
        out.assign(bytes.begin(), bytes.end());
    } else {
        require(pmt::is_symbol(value), "text");
        out = pmt::symbol_to_string(value);
    }
}

void read(const pmt::pmt_t& value, verdict_t& out)
{
#define FSSEI_ENTRY(name) { #name, verdict_t::name },
    static const std::map<std::string, verdict_t> verdicts{ FSSEI_VERDICTS(FSSEI_ENTRY) };
    std::string word;
    read(value, word);
    require(verdicts.count(word), "a verdict");
    out = verdicts.at(word);
}

template <typename T>
void read(const pmt::pmt_t& value, std::optional<T>& out)
{
    if (!pmt::is_null(value))
        read(value, out.emplace());
}

template <typename T>
void read(const pmt::pmt_t& value, std::vector<T>& out)
{
    require(pmt::is_vector(value), "a vector");
    for (size_t index = 0; index < pmt::length(value); index++)
        read(pmt::vector_ref(value, index), out.emplace_back());
}

template <typename T>
void read(const pmt::pmt_t& value, std::map<std::string, T>& out)
{
    require(pmt::is_dict(value), "a dictionary");
    for (auto rest = value; pmt::is_pair(rest); rest = pmt::cdr(rest)) {
        std::string key;
        read(pmt::caar(rest), key);
        read(pmt::cdar(rest), out[key]);
    }
}

template <typename T>
void read_field(const pmt::pmt_t& fields, const pmt::pmt_t& key, T& out)
{
    require(pmt::is_dict(fields), "a dictionary");
    try {
        require(pmt::dict_has_key(fields, key), "this key");
        read(pmt::dict_ref(fields, key, pmt::PMT_NIL), out);
    } catch (const std::exception& error) {
        throw malformed_message(pmt::symbol_to_string(key) + ": " + error.what());
    }
}

#define FSSEI_READ(name, ...)                            \
    {                                                    \
        static const pmt::pmt_t key = pmt::intern(#name); \
        read_field(value, key, out.name);                \
    }

void read(const pmt::pmt_t& value, candidate& out) { FSSEI_CANDIDATE_FIELDS(FSSEI_READ) }

} // namespace

identification read_identification(const pmt::pmt_t& message)
{
    require(message != nullptr, "a message");
    const pmt::pmt_t value = pmt::is_pdu(message) ? pmt::car(message) : message;
    identification out;
    FSSEI_IDENTIFICATION_FIELDS(FSSEI_READ)
    return out;
}

const char* to_string(verdict_t verdict)
{
#define FSSEI_NAME(name) #name,
    static const char* const names[] = { FSSEI_VERDICTS(FSSEI_NAME) };
    return names[static_cast<int>(verdict)];
}

} // namespace gr::fssei
