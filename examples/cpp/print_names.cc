// Prints the verdicts of serialised `identity` messages on standard input.
// In a block, call read_identification on the message in its handler.
#include <gnuradio/fssei/identification.h>

#include <iostream>

int main()
{
    while (std::cin.peek() != EOF) {
        try {
            const auto record = gr::fssei::read_identification(pmt::deserialize(*std::cin.rdbuf()));
            std::cout << record.burst_id << ' ' << to_string(record.verdict) << ' '
                      << record.device.value_or("-") << '\n';
        } catch (const gr::fssei::malformed_message& error) {
            std::cerr << "skipped: " << error.what() << '\n';
        }
    }
}
