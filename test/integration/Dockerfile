# The context is a folder of programs built with CGO_ENABLED=0.
FROM scratch
COPY . /bin/
WORKDIR /home
ENV PATH=/bin HOME=/home
CMD ["meshd", "run"]
