import os
import shutil
import socket
import sys

import pytest


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    """The folder that Spark knows as viewfs://store/bucket. It stands in for s3:// and hdfs://."""
    return tmp_path_factory.mktemp("bucket")


@pytest.fixture(scope="session")
def spark(bucket):
    """One JVM, which is also a Spark Connect server on loopback. Its time zone has no name."""
    sql = pytest.importorskip("pyspark.sql", reason="the spark extra is not installed")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17, and there is no java on PATH")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.samewise.parts": 2,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.host": "127.0.0.1",
        "spark.sql.session.timeZone": "+05:30",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.hadoop.fs.viewfs.mounttable.store.link./bucket": bucket.as_uri(),
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
