// A Soapy driver that plays a cf32 file: `driver=player,file=PATH`. Like an RTL-SDR it has no clock
// and rounds its rate, and it overflows each time that the file starts again.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Formats.h>
#include <SoapySDR/Registry.hpp>

#include <cmath>
#include <fstream>
#include <thread>

using namespace SoapySDR;
using Names = std::vector<std::string>;

class Player : public Device
{
public:
    explicit Player(const Kwargs& arguments) : file(arguments.at("file"), std::ios::binary) {}

    std::string getHardwareKey() const override { return "player"; }
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX ? 2 : 0; }
    Names getStreamFormats(int, size_t) const override { return { SOAPY_SDR_CF32 }; }
    Names listAntennas(int, size_t) const override { return { "RX" }; }
    RangeList getSampleRateRange(int, size_t) const override { return { Range(1e5, 3e7) }; }
    void setSampleRate(int, size_t, double wanted) override { rate = std::round(wanted / 1e4) * 1e4; }
    double getSampleRate(int, size_t) const override { return rate; }
    Range getGainRange(int, size_t) const override { return Range(0, 50); }
    void setGain(int, size_t, double wanted) override { gain = wanted; }
    double getGain(int, size_t) const override { return gain; }
    void setFrequency(int, size_t, double wanted, const Kwargs&) override { frequency = wanted; }
    double getFrequency(int, size_t) const override { return frequency; }

    Stream* setupStream(int, const std::string&, const std::vector<size_t>& channels, const Kwargs&) override
    {
        last_channel = channels.size() - 1;
        return reinterpret_cast<Stream*>(this);
    }

    int readStream(Stream*, void* const* buffers, size_t count, int&, long long&, long) override
    {
        file.read(static_cast<char*>(buffers[last_channel]), 8 * count);
        const int samples = file.gcount() / 8;
        if (!samples) {
            file.clear();
            file.seekg(0);
            return SOAPY_SDR_OVERFLOW;
        }
        std::this_thread::sleep_for(std::chrono::duration<double>(samples / rate));
        return samples;
    }

private:
    std::ifstream file;
    double rate = 0, gain = 0, frequency = 0;
    size_t last_channel = 0;
};

static Registry registration(
    "player",
    [](const Kwargs& arguments) { return arguments.count("file") ? KwargsList{ arguments } : KwargsList{}; },
    [](const Kwargs& arguments) -> Device* { return new Player(arguments); },
    SOAPY_SDR_ABI_VERSION);
