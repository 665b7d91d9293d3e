# git archive --prefix=ripstop-0.1.0/ -o ~/rpmbuild/SOURCES/ripstop-0.1.0.tar.gz HEAD
# rpmbuild -bb packaging/ripstop.spec
Name:           ripstop
Version:        0.1.0
Release:        1%{?dist}
Summary:        Health of the RDMA fabric and the jobs on a GPU node
License:        LicenseRef-Proprietary
Source0:        %{name}-%{version}.tar.gz

Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
Recommends:     libibverbs
BuildRequires:  gcc meson python3-devel systemd-rpm-macros
BuildRequires:  jansson-devel libcurl-devel libevent-devel libmnl-devel libyaml-devel
BuildRequires:  lldpd-devel openssl-devel pmix-devel rdma-core-devel slurm-devel sqlite-devel

%description
Ripstop compares a node's InfiniBand, RoCE and PCIe links with what should be
there, watches its jobs' heartbeats, and gives one verdict that Slurm and
Kubernetes can act on. The agent only watches and reports until its
configuration tells it to act.

%package libs
Summary:        Heartbeats for the ranks of a job
%description libs
The heartbeat library, the one that serves PMIx's heartbeat calls with it, and
those that trace a job's collectives.

%package devel
Summary:        Development files for libripstop
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
%description devel
The header, the pkg-config file and the manual of libripstop.

%package slurm
Summary:        Ripstop's job policy, as a Slurm plugin
%description slurm
Gives each job step the environment and the shares that the job policy sets.

%package -n python3-ripstop
Summary:        Heartbeats for the ranks of a job, from Python
Requires:       %{name}-libs = %{version}-%{release}
BuildArch:      noarch
%description -n python3-ripstop
The Python module over libripstop.

%prep
%setup -q

%build
meson setup build --buildtype=plain --prefix=%{_prefix} --libdir=%{_libdir} \
    -Dtests=false -Dpmix=enabled -Dslurm=enabled -Dunitdir=%{_unitdir}
meson compile -C build

%install
DESTDIR=%{buildroot} meson install -C build
install -d %{buildroot}%{_sysconfdir}/ripstop %{buildroot}%{python3_sitelib}
cp -r python/ripstop %{buildroot}%{python3_sitelib}

%post
%systemd_post ripstopd.service ripstop-lease.service

%preun
%systemd_preun ripstopd.service ripstop-lease.service

%postun
%systemd_postun_with_restart ripstopd.service ripstop-lease.service

%files
%doc README.md SECURITY.md docs
%dir %{_sysconfdir}/ripstop
%{_bindir}/ripstop*
%{_unitdir}/ripstop*
%{_datadir}/ripstop
%{_datadir}/bash-completion/completions/ripstop
%{_datadir}/zsh/site-functions/_ripstop
%{_mandir}/man[158]/ripstop*

%files libs
%{_libdir}/libripstop.so.*
%{_libdir}/ripstop

%files devel
%{_includedir}/ripstop.h
%{_libdir}/libripstop.so
%{_libdir}/pkgconfig/ripstop.pc
%{_mandir}/man3/*

%files slurm
%{_libdir}/slurm/spank_ripstop.so
%{_mandir}/man8/spank_ripstop.8*

%files -n python3-ripstop
%{python3_sitelib}/ripstop
