//! SOCKS proxies and private certificate authorities.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::*;

/// Handles each connection on its own thread. Returns the port.
fn listen(handler: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let handler = Arc::new(handler);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handler = handler.clone();
            std::thread::spawn(move || handler(stream));
        }
    });
    port
}

/// A SOCKS5 proxy that connects every client to `upstream_address`, whatever it asks for.
fn start_socks_proxy(upstream_address: String) -> u16 {
    listen(move |mut client| {
        let mut buffer = [0; 512];
        // The greeting and the CONNECT request each arrive in one write, and get a fixed reply.
        for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            assert!(client.read(&mut buffer)? > 0 && buffer[0] == 5);
            client.write_all(reply)?;
        }
        let upstream = TcpStream::connect(&upstream_address)?;
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &upstream));
            io::copy(&mut &upstream, &mut &client)?;
            client.shutdown(Shutdown::Both)
        })
    })
}

/// Serves a model over TLS, with a certificate that `ca.pem` in the workspace has signed. Returns its URL.
fn start_tls_model(world: &World) -> String {
    let new_certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    world.shell(&format!(
        "{new_certificate} -subj /CN=ca -keyout ca.key -out ca.pem
         {new_certificate} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let certificate = CertificateDer::from_pem_file(world.workspace.join("server.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(world.workspace.join("server.key")).unwrap();
    #[allow(deprecated, reason = "ring is the provider that Sculler is built with")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![certificate], key));
    let config = Arc::new(config.unwrap());
    let port = listen(move |socket| {
        let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
        http::read_request(&mut stream)?;
        let (head, tail) = say("over TLS").events(Protocol::Chat, 100);
        http::respond(&mut stream, 200, "", sse(&[head, tail].concat()).as_bytes())
    });
    format!("https://127.0.0.1:{port}")
}

#[test]
fn a_socks_proxy_carries_model_requests() {
    for (variable, scheme) in [("ALL_PROXY", "socks5"), ("http_proxy", "socks5h"), ("all_proxy", "socks")] {
        let mut world = World::new();
        let proxy_port = start_socks_proxy(world.model.url.replace("http://", ""));
        // This form of the loopback address is not exempt from proxies, and only the proxy speaks on its port.
        let base_url = format!("http://[::ffff:127.0.0.1]:{proxy_port}/v1");
        world.configure(json!({"provider": {"mock": {"options": {"baseURL": base_url}}}}));
        world.set_env(variable, format!("{scheme}://127.0.0.1:{proxy_port}"));
        let output = world.run(&["run", "hi"]);
        assert_eq!(output.stdout, "ok\n", "{}", output.stderr);
    }
}

#[test]
fn a_private_ca_is_trusted_through_the_variable_that_the_error_names() {
    let mut world = World::new();
    let url = start_tls_model(&world);
    let server = json!({"type": "remote", "url": url});
    world.configure(json!({"provider": {"mock": {"options": {"baseURL": url}}}, "mcp": {"private": server}}));
    let stderr = world.run(&["run", "hi"]).stderr;
    for source in ["MCP server", "cannot reach"] {
        assert_has(stderr.lines().find(|line| line.contains(source)).unwrap(), "set NODE_EXTRA_CA_CERTS");
    }
    assert_lacks(stderr, "Retrying");
    assert_has(world.run(&["doctor"]).stdout, "set NODE_EXTRA_CA_CERTS");

    world.configure(json!({"provider": {"mock": {"options": {"baseURL": url}}}}));
    world.set_env("NODE_EXTRA_CA_CERTS", "missing.pem");
    assert_has(world.run(&["run", "hi"]).stderr, "missing.pem cannot be used");
    let windows_bundle = format!("\u{feff}{}", world.read("ca.pem").replace('\n', "\r\n"));
    let invalid_certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let mixed_bundle = world.write("mixed.pem", format!("{invalid_certificate}{}", world.read("ca.pem")));
    for path in [world.workspace.join("ca.pem"), world.write("windows.pem", windows_bundle), mixed_bundle] {
        world.set_env("NODE_EXTRA_CA_CERTS", path.display());
        assert_eq!(world.run(&["run", "hi"]).stdout, "over TLS\n");
    }
}
