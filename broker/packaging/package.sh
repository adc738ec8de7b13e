#!/usr/bin/env bash
# Makes the .deb, the npm tarball and the wheel in build/dist/, from the programs in build/.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

umask 022
debian=broker/packaging/debian
dist=$PWD/build/dist
work=$(mktemp -d)
root=$work/debian/callwarden
trap 'rm -rf "$work"' EXIT

version=$(build/bin/callwarden --version)
version=${version#* }

stage_files() {
    DESTDIR=$root cmake --install build --prefix /usr --strip >/dev/null
    gzip -9n "$root/usr/share/man/man1/callwarden.1"
    install -Dm644 client/cli/starter.yaml "$root/etc/callwarden/policy.yaml"
    install -Dm644 $debian/default "$root/etc/default/callwarden"
    install -Dm755 -t "$root/DEBIAN" $debian/{postinst,prerm,postrm}
    install -Dm644 -t "$root/DEBIAN" $debian/{conffiles,triggers}
    echo "libcallwarden 0 callwarden (>= $version)" >"$root/DEBIAN/shlibs"
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

# dpkg-shlibdeps works only in what looks like a source package.
needed_libraries() (
    cd "$work"
    touch debian/control
    find "$root" -type f \( -path '*/usr/bin/*' -o -name '*.so.*' \) -exec dpkg-shlibdeps -O {} + |
        sed 's/^shlibs:Depends=//'
)

make_deb() {
    local maintainer libraries
    maintainer=$(git log -1 --format='%an <%ae>')
    stage_files
    libraries=$(needed_libraries)
    cat >"$root/DEBIAN/control" <<END
Package: callwarden
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $libraries, init-system-helpers, systemd | systemd-standalone-sysusers | systemd-sysusers
Recommends: ca-certificates
Suggests: libpq5
Section: admin
Priority: optional
Description: policy broker for the tools that AI agents call
 Call limits, budgets, approvals and the audit trail live in one small daemon,
 so they hold across processes, languages and crashes.
 .
 This package has the broker, its service, the command and the C library.
END
    dpkg-deb --root-owner-group --build "$root" "$dist" >/dev/null
}

make_tarball() {
    build_node_client
    (cd client/node && npm pack --loglevel=error --ignore-scripts --pack-destination "$dist" >/dev/null)
}

# From a copy, because setuptools leaves files beside the sources.
make_wheel() {
    mkdir "$work/python"
    cp -r client/python/{pyproject.toml,README.md,src} "$work/python"
    /usr/bin/python3 -m pip wheel --quiet --no-index --no-deps --no-build-isolation --wheel-dir "$dist" "$work/python"
}

need_packages dpkg-dev git python3-pip python3-setuptools python3-wheel
rm -rf "$dist"
mkdir "$dist"
make_deb
make_tarball
make_wheel
printf '%s\n' build/dist/*
