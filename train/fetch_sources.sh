#!/bin/sh
# Unpack the Debian 12 packages that hold the training photographs and fonts into a folder.
# Installs nothing. Run `apt-get update` first.
set -eu

mkdir -p "${1:?usage: fetch_sources.sh FOLDER}"
cd "$1"
apt-get download lomiri-wallpapers-16.04 libjxl-testdata python3-skimage \
    fonts-dejavu-core fonts-dejavu-extra
for package in ./*.deb; do
    dpkg-deb --extract "$package" .
    rm "$package"
done
