#include "deploy/viewer/server.h"

// A page asks for many things at once, and may be open in several tabs.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#define CPPHTTPLIB_THREAD_POOL_MAX_COUNT (CPPHTTPLIB_THREAD_POOL_COUNT + 64)
// A browser sends the cookies of every program on this computer, whatever their ports.
#define CPPHTTPLIB_HEADER_MAX_LENGTH (1 << 20)
#define CPPHTTPLIB_MAX_LINE_LENGTH (1 << 20)
#include <httplib.h>

#include <mutex>
#include <random>
#include <thread>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/viewer/workbench.h"

namespace annflim {
namespace embedded {
std::map<std::string_view, std::string_view> page_files();
}  // namespace embedded

namespace {

// The port can be taken again at once, but never by two programs, which the library's default allows.
#ifdef _WIN32
constexpr int kOwnPortOption = SO_EXCLUSIVEADDRUSE;
#else
constexpr int kOwnPortOption = SO_REUSEADDR;
#endif

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

/// Takes as long wherever the first difference lies.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (size_t index = 0; index < secret.size(); ++index)
    difference |= static_cast<unsigned char>(text[index] ^ secret[index]);
  return difference == 0;
}

Json parse_request(const std::string& body) {
  return parse_json(
      body,
      [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
        if (depth > 8) bad_call("the request is nested too deeply");
        return true;
      },
      true);
}

}  // namespace

/// A page numbers its changes, and work for one gives way to any later one.
class Turns {
 public:
  /// Returns what tells whether a later one has come.
  std::function<bool()> enter(const httplib::Request& request) {
    const std::string page = request.get_header_value("X-Page");
    const double turn = parse_number(request.get_header_value("X-Turn")).value_or(0);
    if (page.empty()) return nullptr;
    const std::scoped_lock lock(mutex_);
    latest_[page] = std::max(latest_[page], turn);
    return [=, this] {
      const std::scoped_lock asking(mutex_);
      return latest_[page] > turn;
    };
  }

 private:
  std::mutex mutex_;
  std::map<std::string, double> latest_;
};

class Server::Routes {
 public:
  Routes(Scenes& scenes, const Workspace& workspace, Pace& pace, const Options& options)
      : root_("/" + random_token() + "/"),
        pace_(pace),
        page_(scenes, workspace, options),
        bench_(page_, workspace, options) {
    http_.set_payload_max_length(16 << 20);
    http_.set_keep_alive_timeout(1);
    http_.set_tcp_nodelay(true);
    http_.set_socket_options([](auto socket) { httplib::set_socket_opt(socket, SOL_SOCKET, kOwnPortOption, 1); });
    http_.set_default_headers({{kPolicy,
                                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
                                "data:; frame-ancestors 'none'"},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Referrer-Policy", "same-origin"},
                               {"Cache-Control", "no-store"}});
    http_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (admits(request)) return httplib::Server::HandlerResponse::Unhandled;
      response.status = httplib::StatusCode::Forbidden_403;
      response.set_content("Use the address that annflim printed.\n", "text/plain");
      return httplib::Server::HandlerResponse::Handled;
    });
    add_routes(scenes);

    const auto wanted = static_cast<int>(options.count("port", 1, 65535).value_or(0));
    port_ = wanted == 0 ? http_.bind_to_any_port(kLoopback) : http_.bind_to_port(kLoopback, wanted) ? wanted : -1;
    if (port_ < 0) bad_call("cannot listen on port {}; choose another with --port, or leave that out", wanted);
    listener_ = std::thread([this] { http_.listen_after_bind(); });
    http_.wait_until_ready();
  }

  ~Routes() {
    is_closing_ = true;
    http_.stop();
    listener_.join();
  }

  std::string address() const { return fmt::format("http://{}:{}{}", kLoopback, port_, root_); }

 private:
  static constexpr const char* kLoopback = "127.0.0.1";
  static constexpr const char* kPolicy = "Content-Security-Policy";
  static constexpr const char* kJson = "application/json";

  /// Another site can aim a browser at this port, even under that site's own name.
  bool admits(const httplib::Request& request) const {
    const std::string host = request.get_header_value("Host");
    return (host == fmt::format("{}:{}", kLoopback, port_) || host == fmt::format("localhost:{}", port_)) &&
           (!request.has_header("Origin") || request.get_header_value("Origin") == "http://" + host) &&
           starts_with_secret(request.path, root_);
  }

  void add_routes(Scenes& scenes) {
    for (const auto& [name, content] : embedded::page_files()) serve(name, content);
    http_.Get(root_ + "version", [&scenes](const httplib::Request&, httplib::Response& response) {
      response.set_content(to_text(or_null(scenes.version())), kJson);
    });
    http_.Get(root_ + "comparison", [this](const httplib::Request&, httplib::Response& response) {
      const std::string page = bench_.comparison();
      if (page.empty()) response.status = httplib::StatusCode::NotFound_404;
      // It comes from the disk, so it runs no script and has an origin of its own.
      response.headers.erase(kPolicy);
      response.set_header(kPolicy, "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox");
      response.set_content(page, "text/html; charset=utf-8");
    });
    answer_at_once("progress", [this](const Json&) { return Json{{"share", pace_.fraction.load()}}; });
    answer_at_once("folder", std::bind_front(&Workbench::folder, &bench_));
    answer_at_once("thumbnail", std::bind_front(&Workbench::thumbnail, &bench_));
    answer_at_once("job", std::bind_front(&Workbench::job, &bench_));
    answer_in_turn("view", std::bind_front(&PageState::view, &page_));
    answer_in_turn("phasor", std::bind_front(&PageState::phasor, &page_));
    answer_in_turn("regions", std::bind_front(&PageState::regions, &page_));
    answer_in_turn("save", std::bind_front(&PageState::save, &page_));
    answer_in_turn("keep-regions", std::bind_front(&Workbench::keep_regions, &bench_));
    answer_in_turn("kept-regions", std::bind_front(&Workbench::kept_regions, &bench_));
    answer_in_turn("save-regions", std::bind_front(&Workbench::save_regions, &bench_));
    answer_in_turn("save-config", std::bind_front(&Workbench::save_config, &bench_));
    answer_in_turn("train", std::bind_front(&Workbench::train, &bench_));
    answer_in_turn("study", std::bind_front(&Workbench::study, &bench_));
  }

  void serve(std::string_view name, std::string_view content) {
    const bool is_page = name.ends_with(".html");
    const std::string type = fmt::format("text/{}; charset=utf-8", is_page                  ? "html"
                                                                   : name.ends_with(".css") ? "css"
                                                                                            : "javascript");
    http_.Get(root_ + std::string(is_page ? "" : name), [=](const httplib::Request&, httplib::Response& response) {
      response.set_content(content.data(), content.size(), type);
    });
  }

  using Action = std::function<Json(const Json&)>;

  static void respond(const Action& action, const httplib::Request& request, httplib::Response& response) {
    try {
      response.set_content(to_text(action(parse_request(request.body))), kJson);
    } catch (const Cancelled&) {
      response.set_content(R"({"isSuperseded": true})", kJson);
    } catch (const std::exception& fault) {
      response.status = httplib::StatusCode::BadRequest_400;
      response.set_content(to_text(Json{{"error", message_of(fault)}}), kJson);
    }
  }

  void answer_at_once(const char* name, const Action& action) {
    http_.Post(root_ + name, [action](const httplib::Request& request, httplib::Response& response) {
      respond(action, request, response);
    });
  }

  void answer_in_turn(const char* name, const Action& action) {
    http_.Post(root_ + name, [this, action](const httplib::Request& request, httplib::Response& response) {
      const std::function<bool()> is_superseded = turns_.enter(request);
      const std::scoped_lock lock(mutex_);
      pace_.fraction = 0;
      pace_.is_cancelled = [=, this] { return is_closing_ || (is_superseded && is_superseded()); };
      const auto unless_superseded = [&](const Json& asked) {
        pace_.check();
        return action(asked);
      };
      respond(unless_superseded, request, response);
      pace_.is_cancelled = nullptr;
    });
  }

  std::string root_;
  Pace& pace_;
  PageState page_;
  Workbench bench_;
  Turns turns_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  httplib::Server http_;
  int port_ = 0;
  std::thread listener_;
};

Server::Server(Scenes& scenes, const Workspace& workspace, Pace& pace, const Options& options)
    : routes_(std::make_unique<Routes>(scenes, workspace, pace, options)) {}

Server::~Server() = default;

std::string Server::address() const { return routes_->address(); }

}  // namespace annflim
