#include "deploy/viewer/server.h"

// A page asks for many things at once, and may be open in several tabs.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#define CPPHTTPLIB_THREAD_POOL_MAX_COUNT (CPPHTTPLIB_THREAD_POOL_COUNT + 64)
#include <httplib.h>

#include <mutex>
#include <random>
#include <thread>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/viewer/page_state.h"

namespace annflim {
namespace embedded {
std::string_view viewer_html();
std::string_view viewer_css();
std::string_view viewer_js();
}  // namespace embedded

namespace {

using httplib::Response;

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

}  // namespace

class Server::Routes {
 public:
  Routes(Scenes& scenes, const Options& options) : root_("/" + random_token() + "/"), page_(scenes, options) {
    http_.set_payload_max_length(1 << 16);
    http_.set_keep_alive_timeout(1);
    http_.set_tcp_nodelay(true);
    http_.set_socket_options([](auto socket) { httplib::set_socket_opt(socket, SOL_SOCKET, kOwnPortOption, 1); });
    http_.set_default_headers({{"Content-Security-Policy",
                                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
                                "data:; frame-ancestors 'none'"},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Referrer-Policy", "same-origin"},
                               {"Cache-Control", "no-store"}});
    http_.set_pre_routing_handler([this](const httplib::Request& request, Response& response) {
      if (admits(request)) return httplib::Server::HandlerResponse::Unhandled;
      response.status = httplib::StatusCode::Forbidden_403;
      response.set_content("Use the address that annflim printed.\n", "text/plain");
      return httplib::Server::HandlerResponse::Handled;
    });
    serve("", embedded::viewer_html(), "text/html; charset=utf-8");
    serve("viewer.css", embedded::viewer_css(), "text/css; charset=utf-8");
    serve("viewer.js", embedded::viewer_js(), "text/javascript; charset=utf-8");
    http_.Get(root_ + "version", [&scenes](const httplib::Request&, Response& response) {
      response.set_content(to_text(or_null(scenes.version())), kJson);
    });
    answer("view", &PageState::view);
    answer("save", &PageState::save);

    const auto wanted = static_cast<int>(options.count("port", 1, 65535).value_or(0));
    port_ = wanted == 0 ? http_.bind_to_any_port(kLoopback) : http_.bind_to_port(kLoopback, wanted) ? wanted : -1;
    if (port_ < 0) bad_call("cannot listen on port {}; choose another with --port, or leave that out", wanted);
    listener_ = std::thread([this] { http_.listen_after_bind(); });
    http_.wait_until_ready();
  }

  ~Routes() {
    http_.stop();
    listener_.join();
  }

  std::string address() const { return fmt::format("http://{}:{}{}", kLoopback, port_, root_); }

 private:
  static constexpr const char* kLoopback = "127.0.0.1";
  static constexpr const char* kJson = "application/json";

  /// Another site can aim a browser at this port, even under that site's own name.
  bool admits(const httplib::Request& request) const {
    const std::string host = request.get_header_value("Host");
    return (host == fmt::format("{}:{}", kLoopback, port_) || host == fmt::format("localhost:{}", port_)) &&
           (!request.has_header("Origin") || request.get_header_value("Origin") == "http://" + host) &&
           starts_with_secret(request.path, root_);
  }

  void serve(const char* name, std::string_view content, const char* type) {
    http_.Get(root_ + name, [=](const httplib::Request&, Response& response) {
      response.set_content(content.data(), content.size(), type);
    });
  }

  void answer(const char* name, std::string (PageState::*action)(std::string_view)) {
    http_.Post(root_ + name, [this, action](const httplib::Request& request, Response& response) {
      const std::scoped_lock lock(mutex_);
      try {
        response.set_content((page_.*action)(request.body), kJson);
      } catch (const std::exception& fault) {
        response.status = httplib::StatusCode::BadRequest_400;
        response.set_content(to_text(Json{{"error", fault.what()}}), kJson);
      }
    });
  }

  std::string root_;
  PageState page_;
  std::mutex mutex_;
  httplib::Server http_;
  int port_ = 0;
  std::thread listener_;
};

Server::Server(Scenes& scenes, const Options& options) : routes_(std::make_unique<Routes>(scenes, options)) {}

Server::~Server() = default;

std::string Server::address() const { return routes_->address(); }

}  // namespace annflim
