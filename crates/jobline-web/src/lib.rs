//! HTTP routes and a dashboard for jobline, mountable in any axum app.
