#include "plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/report.hpp"

namespace eig::cli {

namespace {

// This type holds the difference of any two doubles.
using Wide = long double;

constexpr double kWidth = 900, kHeight = 540, kTop = 78, kBottom = 474;
constexpr double kSpectrumLeft = 120, kSpectrumRight = 590, kDensityLeft = 612, kDensityRight = 868;
constexpr const char *kInk = "#1f5fa8", *kPale = "#c9dbf0", *kGrey = "#555";
// With more values than this, the markers shrink, and those that would cover each other are left out.
constexpr Index kFewValues = 150;
constexpr std::size_t kLongestTitle = 80;

struct Tick {
  Wide at;
  std::string label;
};

// Maps [low, high] to pixels.
struct Axis {
  Wide low, high;
  double from, to;

  double operator()(Wide x) const {
    return from + static_cast<double>((x - low) / (high - low)) * (to - from);
  }

  // Returns about `wanted` multiples of 1, 2 or 5 times a power of ten, with the digits that tell them apart.
  [[nodiscard]] std::vector<Tick> ticks(int wanted, Wide least_step = 0) const {
    const Wide rough = std::max((high - low) / wanted, least_step);
    const Wide power = std::pow(Wide{10}, std::floor(std::log10(rough))), ratio = rough / power;
    const Wide step = power * (ratio < 1.5 ? 1 : ratio < 3.5 ? 2 : ratio < 7.5 ? 5 : 10);
    const auto decade = [](Wide x) { return static_cast<int>(std::floor(std::log10(x * Wide{1.001}))); };
    const int first = decade(std::max(std::abs(low), std::abs(high))), last = decade(step);
    const bool plain = least_step > 0 || (first < 6 && first > -4);
    std::vector<Tick> found;
    for (auto k = static_cast<Index>(std::ceil(low / step)); k * step <= high; ++k) {
      const Wide at = k * step;
      found.push_back({at, k == 0  ? "0"
                           : plain ? fmt::format("{:.{}f}", at, std::max(-last, 0))
                                   : fmt::format("{:.{}e}", at, std::max(decade(std::abs(at)) - last, 0))});
      if (at < 0) found.back().label.replace(0, 1, "−");
    }
    return found;
  }
};

Axis with_margin(Wide low, Wide high, Wide least_margin, double from, double to) {
  const Wide margin = std::max((high - low) / 30, least_margin);
  return {low - margin, high + margin, from, to};
}

std::string escaped(const std::string& text) {
  std::string xml;
  std::size_t length = 0;
  for (const char c : program::printable(text)) {
    if ((c & 0xC0) != 0x80 && ++length > kLongestTitle) return xml + "…";
    xml += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
    // XML forbids U+FFFE and U+FFFF.
    if (xml.ends_with("\xEF\xBF\xBE") || xml.ends_with("\xEF\xBF\xBF")) xml.back() = '\xBD';
  }
  return xml;
}

class Plot {
 public:
  explicit Plot(const Spectrum& spectrum) : spectrum_(spectrum), count_(std::ssize(spectrum.values)) {
    const std::span<const double> w = spectrum.values;
    // A stiffness matrix's spectrum would otherwise lie flat on the axis.
    logarithmic_ =
        count_ > 2 && w.front() > 0 && w.back() / 1e4 > w.front() && w.back() / 50 > w[w.size() / 2];
    for (const Wide value : w) levels_.push_back(logarithmic_ ? std::log10(value) : value);
    if (count_ == 0) return;
    const Wide size = std::max(std::abs(levels_.front()), std::abs(levels_.back()));
    const bool flat = levels_.back() - levels_.front() <= size * 1e-9;
    y_ = with_margin(levels_.front(), levels_.back(), !flat ? 0 : size > 0 ? size / 10 : 1, kBottom, kTop);
  }

  std::string draw() {
    const std::string title = escaped(spectrum_.title);
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="Helvetica, Arial, sans-serif" font-size="13" text-anchor="middle">)",
        kWidth, kHeight);
    add(R"(<title>Spectrum of {}</title><rect width="100%" height="100%" fill="white"/>)", title);
    add(R"(<text x="{}" y="34" font-size="18" text-anchor="start">{}</text>)", kSpectrumLeft, title);
    add(R"(<text x="{}" y="57" fill="{}" text-anchor="start">{}</text>)", kSpectrumLeft, kGrey, summary());
    if (count_ > 0) {
      draw_value_axis();
      draw_spectrum();
      draw_density();
    }
    add("</svg>");
    return svg_;
  }

 private:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    svg_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  [[nodiscard]] std::string summary() const {
    const Index n = spectrum_.n, first = spectrum_.first_index;
    if (count_ == 0) return fmt::format("N = {}; no eigenvalue was selected", n);
    return fmt::format(
        "N = {}; {}from {:.7g} to {:.7g}", n,
        count_ == n ? "all eigenvalues, " : fmt::format("eigenvalues {} to {}, ", first + 1, first + count_),
        spectrum_.values.front(), spectrum_.values.back());
  }

  void draw_value_axis() {
    std::size_t longest = 4;
    for (const Tick& tick : y_.ticks(7, logarithmic_ ? 1 : 0)) {
      const double y = y_(tick.at);
      longest = std::max(longest, tick.label.size());
      add(R"(<path d="M{} {:.1f}H{}M{} {:.1f}H{}" stroke="#e4e4e4"/>)", kSpectrumLeft, y, kSpectrumRight,
          kDensityLeft, y, kDensityRight);
      add(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kSpectrumLeft - 8, y + 4.5,
          logarithmic_ ? R"(10<tspan dy="-6" font-size="10">)" + tick.label + "</tspan>" : tick.label);
    }
    add(R"svg(<text transform="translate({} {}) rotate(-90)" font-size="14">Eigenvalue λ</text>)svg",
        std::max(kSpectrumLeft - 26 - 7.5 * static_cast<double>(longest), 16.0), (kTop + kBottom) / 2);
  }

  void draw_frame(const Axis& x, const std::vector<Tick>& ticks, const char* label) {
    add(R"(<path d="M{} {}H{}V{}H{}Z" fill="none" stroke="#333"/>)", x.from, kTop, x.to, kBottom, x.from);
    for (const Tick& tick : ticks) {
      add(R"(<path d="M{0:.1f} {1}v5" stroke="#333"/><text x="{0:.1f}" y="{2}">{3}</text>)", x(tick.at),
          kBottom, kBottom + 20, tick.label);
    }
    add(R"(<text x="{}" y="{}" font-size="14">{}</text>)", (x.from + x.to) / 2, kBottom + 46, label);
  }

  void draw_spectrum() {
    const Index first = spectrum_.first_index + 1;
    const Axis x = with_margin(first, first + count_ - 1, 0.5, kSpectrumLeft, kSpectrumRight);
    const double radius = count_ <= kFewValues / 3 ? 3.5 : count_ <= kFewValues ? 2.2 : 1.6;
    add(R"(<g id="spectrum" fill="{}">)", kInk);
    double last_x = 0, last_y = 0;
    for (Index k = 0; const Wide level : levels_) {
      const double at_x = x(first + k++), at_y = y_(level);
      if (k < count_ && std::hypot(at_x - last_x, at_y - last_y) < radius / 2) continue;
      add(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", last_x = at_x, last_y = at_y, radius);
    }
    add("</g>");
    draw_frame(x, x.ticks(5, 1), "Index");
  }

  // Both the histogram and the curve integrate to the number of eigenvalues.
  void draw_density() {
    const Index bins = std::clamp<Index>(std::lround(2 * std::sqrt(count_)), 12, 99);
    const Wide width = (y_.high - y_.low) / bins, sigma = width / 2;
    std::vector<Wide> bars(static_cast<std::size_t>(bins)), curve;
    for (const Wide level : levels_) bars.at(static_cast<std::size_t>((level - y_.low) / width)) += 1 / width;
    constexpr auto kSteps = static_cast<int>(kBottom - kTop);
    for (int k = 0; k <= kSteps; ++k)
      curve.push_back(broadened(y_.low + (y_.high - y_.low) * k / kSteps, sigma));

    const Wide peak =
        std::max(*std::max_element(bars.begin(), bars.end()), *std::max_element(curve.begin(), curve.end()));
    const Axis x{0, peak * Wide{1.08}, kDensityLeft, kDensityRight};
    std::string steps, line;
    for (Index k = 0; const Wide bar : bars)
      steps += fmt::format("H{:.2f}V{:.2f}", x(bar), y_(y_.low + width * ++k));
    for (int k = 0; const Wide density : curve) line += fmt::format("{:.2f},{} ", x(density), kBottom - k++);
    add(R"(<path id="histogram" d="M{0} {1}{2}H{0}Z" fill="{3}"/>)", kDensityLeft, kBottom, steps, kPale);
    add(R"(<polyline id="density" points="{}" fill="none" stroke="{}" stroke-width="1.6" stroke-linejoin="round"/>)",
        line, kInk);
    add(R"(<text x="{}" y="{}" font-size="11" fill="{}" text-anchor="end">{} bins; Gaussians of σ = {:.3g}{}</text>)",
        kDensityRight, kTop - 6, kGrey, bins, sigma, logarithmic_ ? " decades" : "");
    draw_frame(x, x.ticks(3),
               logarithmic_ ? "Density of states, per decade" : "Density of states, per unit λ");
  }

  [[nodiscard]] Wide broadened(Wide at, Wide sigma) const {
    double sum = 0;
    for (auto level = std::lower_bound(levels_.begin(), levels_.end(), at - 5 * sigma);
         level != levels_.end() && *level < at + 5 * sigma; ++level) {
      const auto distance = static_cast<double>((*level - at) / sigma);
      sum += std::exp(-distance * distance / 2);
    }
    return sum / (sigma * std::sqrt(2 * std::numbers::pi));
  }

  const Spectrum& spectrum_;
  Index count_;
  bool logarithmic_;
  std::vector<Wide> levels_;  // The values, or their logarithms.
  Axis y_{};
  std::string svg_;
};

}  // namespace

std::string plot_spectrum(const Spectrum& spectrum) { return Plot(spectrum).draw(); }

}  // namespace eig::cli
