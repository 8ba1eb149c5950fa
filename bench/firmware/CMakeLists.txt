# Nothing is built for the host: measure.py cross-compiles these programs itself.
